"""Properties of the YAML editor, over documents in every style."""

import copy

import yaml
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuops.runtime.plugins.module_utils._yaml.document import Document, split_documents

KEYS = st.sampled_from(["a", "b", "c d", "y", "größe", "#", "x: y", "😀"])
SCALARS = st.sampled_from([1, True, "", "text", "two\nlines\n", "kept\n\n\n", "# no comment", "😀", "a: b", "- x"])
TREES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3), max_leaves=10
)
NEW_KEYS = st.lists(st.sampled_from(["new", "on", "1e3", "a.b", "x\ny", "${z}", "'"]), min_size=1, max_size=3)


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, _):
        return True

    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


Dumper.add_representer(str, Dumper.represent_str)


@st.composite
def cases(draw):
    """Return a text, a path that it lacks, and its data once that is set."""
    data = draw(st.dictionaries(KEYS, TREES, max_size=4))
    style = {"default_flow_style": draw(st.sampled_from([False, None, True])), "indent": draw(st.sampled_from([2, 4]))}
    text = yaml.dump(data, Dumper=Dumper, allow_unicode=True, explicit_start=draw(st.booleans()), **style)
    if "|" not in text and '"' not in text:
        text = "".join(
            line + draw(st.sampled_from(["\n", "  # note\n", "\n\n", "\n# é\n"])) for line in text.splitlines()
        )
    if draw(st.booleans()):
        text = text.replace("\n", "\r\n")
    expected = yaml.safe_load(text)
    path, place = [], expected
    while (inner := [key for key, child in children(place) if has_mapping(child)]) and (
        isinstance(place, list) or draw(st.booleans())
    ):
        path.append(draw(st.sampled_from(inner)))
        place = place[path[-1]]
    *parents, last = new = draw(NEW_KEYS)
    for key in parents:
        place = place.setdefault(key, {})
    place[last] = "nvidia"
    return text, (*path, *new), copy.deepcopy(expected)


def children(tree):
    return tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()


def has_mapping(tree):
    return isinstance(tree, dict) or any(has_mapping(child) for _, child in children(tree))


@given(cases())
def test_adding_only_inserts_and_removing_restores_every_byte(case):
    text, path, expected = case
    document = Document(text)
    document.set(path, "nvidia")
    assert yaml.safe_load(document.text) == expected
    remaining = iter(document.text)
    assert all(character in remaining for character in text)
    assert "\r" not in text or document.text.count("\r\n") == document.text.count("\n")
    document.remove(path)
    assert document.text == text


@given(cases(), st.sampled_from(["|", '"']))
def test_the_same_holds_inside_a_string(case, style):
    inner, path, expected = case
    text = yaml.dump(
        {"held": inner.replace("\r", ""), "other": "kept"}, default_style=style, allow_unicode=True, width=10**6
    )
    document = Document(text)
    for change in (lambda each: each.set(path, "nvidia"), lambda each: each.remove(path)):
        assert document.text == text or yaml.safe_load(yaml.safe_load(document.text)["held"]) == expected
        embedded = document.embedded(("held",))
        change(embedded)
        previous = document.text
        document.embed(("held",), embedded)
        assert document.text != previous
    assert document.text == text


@given(st.lists(cases(), max_size=4))
def test_documents_add_up_to_the_file(parts):
    text = "".join(part if part.startswith("---") else f"---\n{part}" for part, _, _ in parts)
    documents = split_documents(text)
    assert "".join(each.text for each in documents) == text
    assert [each.data for each in documents] == (list(yaml.safe_load_all(text)) or [None])
