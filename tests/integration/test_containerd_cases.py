"""Every config in tests/cases/containerd, on each live containerd release."""

import copy
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from lab.programs import CONTAINERD_RELEASES
from support.configs import configs
from support.hosts import CONFIG, RUNTIME, STATE, handlers

CASES = [
    pytest.param(folder, release, id=f"{folder.name}-{release}")
    for release in CONTAINERD_RELEASES
    for folder in sorted((Path(__file__).parents[1] / "cases/containerd").iterdir())
    if folder.suffix in ("", f".{release[0]}x")
]
PRESENT = {"gpuops.runtime.containerd_handler": {"enable_cri": True}}
ABSENT = {"gpuops.runtime.containerd_handler": {"state": "absent"}}


def all_else(loaded):
    rest = copy.deepcopy(loaded)
    handlers(rest).pop("nvidia", None)
    for handler in handlers(rest).values():
        # The built-in runc of 1.x spells out options that are all zero.
        handler["options"] = {key: value for key, value in (handler["options"] or {}).items() if value}
    return rest


def present_then_absent(host):
    original, before = host.files(), host.loaded()
    snapshot = {"ansible.builtin.raw": "rm -rf /tmp/edited; cp -a /etc/containerd /tmp/edited"}
    first, status, _, second, undone = host.play([PRESENT, host.status_task(), snapshot, PRESENT, ABSENT])
    assert first["changed"] and first["restarted"]
    assert not second["changed"] and not second["restarted"]

    after = host.status_of(status)
    nvidia, default = handlers(after)["nvidia"], handlers(after)[after["containerd"]["defaultRuntimeName"]]
    assert nvidia["runtimeType"] == "io.containerd.runc.v2"
    assert nvidia["options"]["BinaryName"] == RUNTIME
    assert nvidia["options"].get("SystemdCgroup", False) == (default["options"] or {}).get("SystemdCgroup", False)
    assert nvidia["baseRuntimeSpec"] == default["baseRuntimeSpec"]
    assert before is None or all_else(after) == all_else(before)

    edited = host.files("/tmp/edited")
    assert len([name for name in edited if edited[name] != original.get(name)]) == 1
    assert "hunter2" not in first.output
    undone.expect(fails="")
    assert host.files() == original
    assert host.loaded() == before
    assert not host.path(f"{STATE}/containerd.json").exists()


@pytest.mark.parametrize(("folder", "release"), CASES)
def test_case(host_with, folder, release):
    host = host_with(release)
    host.configure({str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()})
    present_then_absent(host)


@pytest.mark.parametrize("release", CONTAINERD_RELEASES)
@pytest.mark.parametrize("config", ["the release's full default", "none"])
def test_generated_or_missing_config(host_with, release, config):
    host = host_with(release)
    host.configure({})
    if config != "none":
        host.shell(f"containerd config default >{CONFIG}; systemctl restart containerd")
    present_then_absent(host)


@pytest.mark.parametrize("release", CONTAINERD_RELEASES)
@settings(max_examples=5, phases=[Phase.generate])
@given(data=st.data())
def test_seeded_configs(host_with, release, data):
    host = host_with(release)
    host.configure(data.draw(configs(release)))
    present_then_absent(host)
