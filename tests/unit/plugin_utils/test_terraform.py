"""Properties of the HCL editor. The integration tests put the same resources to OpenTofu itself."""

from hypothesis import given
from hypothesis import strategies as st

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
    assert edit(edited, state="absent").text == text
