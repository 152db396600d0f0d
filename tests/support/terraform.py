"""Generated helm_release resources."""

import json

from hypothesis import strategies as st

KEYS = st.sampled_from(["a", "worker", "aKeyThatIsLongerThanTheField", '"nvidia.com/gpu"', '"größe"'])
SCALARS = st.sampled_from(["1", "true", '"text"', '"$${not} # = [ {"', "var.x", '"é${var.x}"', "[1, 2]", "{}"])
COMMENTS = st.sampled_from(["", "", " # note", " // = {", "\n"])
PATHS = st.sampled_from(["runtimeClassName", "group.runtimeClassName", r"group.a\.${b}.runtimeClassName"])


@st.composite
def objects(draw, depth=2):
    entries = [
        f"{key} = {draw(objects(depth - 1) | SCALARS if depth else SCALARS)}"
        for key in draw(st.lists(KEYS, unique=True, max_size=3))
    ]
    if depth == 2 and draw(st.booleans()):
        entries.append(f"group = {draw(objects(0))}")
    return draw(listed(entries, "{}", ["", ","]))


@st.composite
def listed(draw, entries, brackets, separators=(",",)):
    if not entries:
        return brackets
    if draw(st.booleans()) and not any("<<" in entry for entry in entries):
        pad = " " * (brackets == "{}")
        return brackets[0] + pad + ", ".join(entries) + pad + brackets[1]
    separator = draw(st.sampled_from(separators))
    ends = [separator] * (len(entries) - 1) + [draw(st.sampled_from([separator, ""]))]
    lines = (
        f"{entry}\n{end}".rstrip() if "<<" in entry else entry + end + draw(COMMENTS)
        for entry, end in zip(entries, ends, strict=True)
    )
    return f"{brackets[0]}\n" + "".join(f"    {line}\n" for line in lines) + f"  {brackets[1]}"


ITEMS = st.one_of(
    objects().map("yamlencode({})".format),
    st.sampled_from(["var.x", json.dumps("a: 1"), "<<-EOT\n    a: x${var.x}\n    group:\n      b: 2\n  EOT"]),
)
VALUES = st.lists(ITEMS, max_size=2).flatmap(lambda items: listed(items, "[]")) | st.sampled_from(
    ["var.list", "concat(var.list, var.list)"]
)
SETS = st.sampled_from(["", '  set = [{ name = "a", value = "1" }]\n'])


@st.composite
def resources(draw):
    values = f"  values = {draw(VALUES)}{draw(COMMENTS)}\n" if draw(st.integers(0, 5)) else ""
    return f'resource "helm_release" "it" {{\n  name  = "it"\n  chart = "it"\n{values}{draw(SETS)}}}\n'
