"""Generated containerd configs, in every way that TOML can spell a table."""

import json

from hypothesis import strategies as st

V2, V3 = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime"
_COMMENTS = st.sampled_from(["", "", " # note", "\n# [plugins.x]", "\n"])


def _key(*parts):
    return ".".join(part if part.replace("_", "").isalnum() else json.dumps(part) for part in parts)


def _inline(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(child)}" for key, child in value.items()) + " }"
    return json.dumps(value)


def _dotted(path, value):
    if not (isinstance(value, dict) and value):
        return [f"{_key(*path)} = {_inline(value)}"]
    return [line for key, child in value.items() for line in _dotted((*path, key), child)]


@st.composite
def toml(draw, tree, path=()):
    pairs, tables = [], []
    for key, value in tree.items():
        style = draw(st.sampled_from(["table", "table", "inline", "dotted"])) if isinstance(value, dict) else "inline"
        if style == "table":
            tables.append(f"[{_key(*path, key)}]{draw(_COMMENTS)}\n{draw(toml(value, (*path, key)))}")
        else:
            pairs += _dotted((key,), value) if style == "dotted" else [f"{_key(key)} = {_inline(value)}"]
    return "".join(f"{'  ' * len(path)}{pair}{draw(_COMMENTS)}\n" for pair in pairs) + "".join(tables)


@st.composite
def _cri(draw):
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": draw(st.booleans())}}
    handlers = draw(
        st.sampled_from([{}, {"runc": runc}, {"runc": runc, "kata": {"runtime_type": "io.containerd.kata.v2"}}])
    )
    cni = {"cni": {"bin_dir": "/usr/lib/cni"}} if draw(st.booleans()) else {}
    return cni | ({"containerd": {"runtimes": handlers}} if handlers else {})


@st.composite
def configs(draw, release):
    """Return files by their names under /etc/containerd."""
    version = draw(st.sampled_from([2, 3] if release.startswith("2") else [2]))
    names = ["config.toml", *draw(st.lists(st.sampled_from(["conf.d/a.toml", "conf.d/b.toml"]), unique=True))]
    newline, files = draw(st.sampled_from(["\n", "\r\n"])), {}
    for name in names:
        tree = {"version": version, **({"imports": ["/etc/containerd/conf.d/*.toml"]} if name == names[0] else {})}
        if cri := draw(_cri()):
            tree["plugins"] = {V2 if version == 2 else V3: cri}
        text = draw(toml(tree))
        files[name] = (text if draw(st.booleans()) else text.rstrip("\n")).replace("\n", newline)
    return files
