"""Properties of the HCL editor. The integration tests put the same resources to OpenTofu itself."""

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuops.runtime.plugins.plugin_utils._hcl.layout import aligned
from support.sources import edit
from support.terraform import PATHS, resources


@given(resources(), PATHS, st.sampled_from(["\n", "\r\n"]))
def test_adding_only_inserts_and_removing_restores_every_byte(resource, path, newline):
    text = resource.replace("\n", newline)
    edited = edit(text, values_paths=[path]).text
    remaining = iter(edited)
    assert edited.count('nvidia"') + edited.count(": nvidia") == 1 and all(character in remaining for character in text)
    assert edited.count(newline) == edited.count("\n")
    assert edit(edited, values_paths=[path]).text == edited
    # A block that is well formatted with the line stays so without it, even if it was not before.
    assert edit(edited, state="absent").text in ([text, aligned(text)] if aligned(edited) == edited else [text])
