"""The edits of a whole folder, as far as they need no Helm."""

import json
import os
import tempfile
import tracemalloc
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuops.runtime.plugins.module_utils._base.errors import Failure
from ansible_collections.gpuops.runtime.plugins.module_utils._yaml import document
from ansible_collections.gpuops.runtime.plugins.plugin_utils._repository import files, kustomize, run, survey
from ansible_collections.gpuops.runtime.plugins.plugin_utils._repository import folder as folders
from ansible_collections.gpuops.runtime.plugins.plugin_utils._repository.report import patch_of
from ansible_collections.gpuops.runtime.plugins.plugin_utils._sources import record
from lab.kube import pod_spec, workload
from lab.shell import run as shell
from support.folders import FILLERS, LAYOUTS, REPOSITORIES, contents, fill, holds_there_and_back, run_on, write
from support.sources import edit

CLASS = "      runtimeClassName: nvidia\n"
APPLICATION = """\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: chat}
spec:
  source:
    chart: app-template
    repoURL: registry.example
    helm:
      valuesObject:
        controllers:
          main:
            containers: {app: {env: {NVIDIA_VISIBLE_DEVICES: all}}}
"""


def manifest(name, resource="nvidia.com/gpu"):
    return yaml.safe_dump(workload("Deployment", name, pod_spec(resource)), sort_keys=False)


def edited(outcome):
    return [each["file"] for each in outcome.edits]


@pytest.mark.parametrize("case", REPOSITORIES, ids=lambda path: path.name)
@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["clean", "from-windows"]
)
def test_a_repository(tmp_path, case, saved):
    before, after = (
        {name: saved(text) for name, text in contents(case / side).items()} for side in ("before", "after")
    )
    options = {"releases": ["listener"], "force": True} if case.name == "named-by-the-user" else {}
    if options:
        assert not run_on(write(tmp_path, before)).changes
        assert "Set force" in run_on(tmp_path, releases=["listener"]).undecided[0].hint
    holds_there_and_back(tmp_path, before, after, **options)


@pytest.mark.parametrize("name", [name for name, layout in LAYOUTS.items() if not layout.has_chart])
def test_a_layout(tmp_path, name):
    layout = LAYOUTS[name]
    holds_there_and_back(tmp_path, layout.before, layout.after, layout.undecided)


def test_every_file_that_was_not_read_is_named(tmp_path):
    write(tmp_path, {**LAYOUTS["what-cannot-be-edited"].before, "large.yaml": "#" * 2**21})
    (tmp_path / "utf16.yaml").write_text(manifest("wide"), "utf-16")
    reasons = {each.file.removesuffix(".yaml"): each.reason for each in run_on(tmp_path).unread}
    assert reasons.keys() == {"broken", "large", "sealed", "secret", "template", "utf16", "vault"}
    assert "1 MiB" in reasons["large"] and "UTF-8" in reasons["utf16"]


def test_force_replaces_another_class_and_absent_brings_it_back(tmp_path):
    before = {"kata.yaml": manifest("app") + CLASS.replace("nvidia", "kata")}
    holds_there_and_back(tmp_path, before, {"kata.yaml": manifest("app") + CLASS}, force=True)


def test_releases_limit_both_ways_and_must_exist(tmp_path):
    write(tmp_path, {"both.yaml": f"{manifest('one')}---\n{manifest('two')}"})
    with pytest.raises(Failure, match="no release or workload named three"):
        run_on(tmp_path, releases=["three"])
    assert [each["name"] for each in run_on(tmp_path, check=True, releases=["two"]).edits] == ["two"]
    run_on(tmp_path)
    run_on(tmp_path, state="absent", releases=["one"])
    assert contents(tmp_path) == {"both.yaml": f"{manifest('one')}---\n{manifest('two')}{CLASS}"}
    run_on(tmp_path, state="absent")
    assert "runtimeClassName" not in contents(tmp_path)["both.yaml"]


@pytest.mark.parametrize("is_repository", [True, False])
def test_nothing_outside_the_folder_or_ignored_is_read(tmp_path, is_repository):
    outside = write(tmp_path / "outside", {"app.yaml": manifest("out"), "kustomization.yaml": "resources: [app.yaml]"})
    names = f"resources: [../outside, ../outside/app.yaml, {outside}/app.yaml, linked, link.yaml, build/app.yaml]"
    files = {".gitignore": "build/\n", "build/app.yaml": manifest("built"), "kustomization.yaml": names}
    folder = write(tmp_path / "repository", {**files, "own.yaml": manifest("own")})
    (folder / "linked").symlink_to(outside)
    (folder / "link.yaml").symlink_to(outside / "app.yaml")
    os.mkfifo(folder / "pipe.yaml")
    if is_repository:
        shell("git", "init", folder)
        shell("git", "-C", folder, "config", "core.fsmonitor", f"touch {tmp_path}/was-run; false")
    assert edited(run_on(folder)) == ["own.yaml"]
    assert contents(outside)["app.yaml"] == manifest("out") and not (tmp_path / "was-run").exists()


def test_a_part_of_a_repository_still_follows_paths_from_its_top(tmp_path):
    layout = LAYOUTS["flux-patches"]
    moved = {name: text.replace("path: ./apps", "path: ./k8s/apps") for name, text in layout.before.items()}
    shell("git", "init", tmp_path)
    assert edited(run_on(write(tmp_path / "k8s", moved))) == ["clusters/gpu.yaml"]


def test_a_file_that_changes_meanwhile_stops_every_write(tmp_path, monkeypatch):
    before = {"a.yaml": manifest("a"), "b.yaml": manifest("b")}
    plan_folder = run.plan_folder

    def plan_while_someone_types(*arguments):
        plan = plan_folder(*arguments)
        write(tmp_path, {"b.yaml": manifest("theirs")})
        return plan

    monkeypatch.setattr(run, "plan_folder", plan_while_someone_types)
    with pytest.raises(Failure, match=r"b\.yaml changed"):
        run_on(write(tmp_path, before))
    assert contents(tmp_path) == {**before, "b.yaml": manifest("theirs")}


def test_absent_keeps_what_others_have_written_since(tmp_path):
    run_on(write(tmp_path, {"moved.yaml": manifest("a"), "built-on.yaml": APPLICATION, "reverted.yaml": manifest("c")}))
    now = contents(tmp_path)
    built_on = now["built-on.yaml"] + "              hostIPC: true\n"
    theirs = {"moved.yaml": f"# Note\n{now['moved.yaml']}", "built-on.yaml": built_on, "reverted.yaml": manifest("c")}
    outcome = run_on(write(tmp_path, theirs), state="absent")
    assert contents(tmp_path) == {**theirs, "moved.yaml": f"# Note\n{manifest('a')}"}
    assert [(each.file, each.name) for each in outcome.undecided] == [("built-on.yaml", "chat")]


def test_without_a_record_absent_takes_force(tmp_path):
    sandboxed = manifest("cpu", "memory") + CLASS
    write(tmp_path, {"app.yaml": manifest("app") + CLASS, "cpu.yaml": sandboxed})
    outcome = run_on(tmp_path, state="absent")
    assert not outcome.changes and [each.file for each in outcome.undecided] == ["app.yaml"]
    run_on(tmp_path, state="absent", force=True)
    assert contents(tmp_path) == {"app.yaml": manifest("app"), "cpu.yaml": sandboxed}


def test_a_record_of_format_1_opens_and_a_later_one_is_refused(tmp_path):
    write(tmp_path, {"values.yaml": "a: 1\nruntimeClassName: nvidia\n"})
    hunk = {"names": ["app"], "kind": "helm", "path": "runtimeClassName", "start": 1, "end": 2, "old": []}
    files = [{"file": "values.yaml", "lines": ["16c3c6d7", "468af5b7"], "hunks": [hunk]}]
    path = Path(record.path_of_record(str(tmp_path)))
    write(path.parent, {path.name: json.dumps({"format": 2})})
    with pytest.raises(Failure, match="later version"):
        run_on(tmp_path, state="absent")
    path.write_text(json.dumps({"format": 1, "folder": str(tmp_path), "files": files}))
    run_on(tmp_path, state="absent")
    assert contents(tmp_path) == {"values.yaml": "a: 1\n"}


def test_no_secret_reaches_the_diff_or_an_open_file(tmp_path):
    pod = workload("Deployment", "one-line", pod_spec(hostname="hunter2"))
    files = {
        "flow.json": json.dumps({"apiVersion": "v1", "kind": "List", "items": [pod, pod]}),
        "block.yaml": manifest("block") + "      hostname: hunter2",
    }
    outcome = run_on(write(tmp_path, files))
    patch = patch_of(outcome, "nvidia")
    assert patch.count('"runtimeClassName": "nvidia"') == 2 and f"+{CLASS}" in patch and "hunter2" not in patch
    assert Path(record.path_of_record(str(tmp_path))).parent.stat().st_mode & 0o077 == 0
    run_on(tmp_path, state="absent")
    assert contents(tmp_path) == files


def test_the_limits(tmp_path, monkeypatch):
    levels = {f"{n}/kustomization.yaml": f"resources: [../{n + 1}, ../{n + 1}]" for n in range(30)}
    write(tmp_path, {**levels, "30/kustomization.yaml": "resources: [app.yaml]", "30/app.yaml": manifest("app")})
    for module, name, message in (
        (kustomize, "MOST_OBJECTS", "build more than"),
        (folders, "MOST_SOURCE_BYTES", "of YAML and Terraform"),
        (folders, "MOST_FILES", "20 files"),
    ):
        monkeypatch.setattr(module, name, 20)
        with pytest.raises(Failure, match=message):
            run_on(tmp_path)


def test_a_chart_that_depends_on_itself_is_undecided(tmp_path):
    chart = "name: gpu-app\ndependencies: [{name: a, repository: 'file://.'}, {name: b, repository: 'file://.'}]"
    (left,) = run_on(
        write(tmp_path, {"loop/Chart.yaml": chart, "top/Chart.yaml": chart.replace("//.", "//../loop")})
    ).undecided
    assert "limit of 200 charts" in left.reason


def test_a_kustomization_that_includes_itself_ends(tmp_path):
    files = {"kustomization.yaml": "resources: [., app.yaml]\ncomponents: [.]", "app.yaml": manifest("app")}
    assert edited(run_on(write(tmp_path, files))) == ["app.yaml"]


@pytest.mark.parametrize("alone", [True, False], ids=["one-file", "folder"])
def test_a_list_is_parsed_as_often_whatever_its_length(tmp_path, monkeypatch, alone):
    parse, calls = document.parse, []
    monkeypatch.setattr(document, "parse", lambda text: calls.append(text) or parse(text))

    def parses(count):
        calls.clear()
        items = [workload("Deployment", f"app-{number}", pod_spec()) for number in range(count)]
        text = yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": items})
        new = edit(text).text if alone else run_on(write(tmp_path, {"list.yaml": text})).changes["list.yaml"][1]
        assert new.count("runtimeClassName") == count
        return len(calls)

    assert parses(3) == parses(60)


_JUNK = st.sampled_from([None, "", "text", 7, True, [], [None], ["text"], [[1]], {}, {"name": {}}, {"path": 1}])
_DOCUMENTS = [
    (layout, name)
    for layout in (
        *(each.before for each in LAYOUTS.values() if not each.has_chart),
        *(contents(each / "before") for each in REPOSITORIES),
    )
    for name, text in layout.items()
    if name.endswith(".yaml") and "&" not in text and "{{-" not in text and name != "broken.yaml"
]


@settings(max_examples=150)
@given(st.data())
def test_whatever_shape_a_field_has_the_run_ends_and_only_adds_classes(data):
    files, name = data.draw(st.sampled_from(_DOCUMENTS))
    documents = list(yaml.safe_load_all(files[name]))
    parents = [documents]
    for parent in parents:
        values = parent.values() if isinstance(parent, dict) else parent
        parents += [each for each in values if each and isinstance(each, dict | list)]
    parent = data.draw(st.sampled_from(parents))
    parent[data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))] = data.draw(
        _JUNK
    )
    before = {**files, name: yaml.safe_dump_all(documents)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = write(Path(scratch), before)
        outcome = run_on(folder)
        assert all(new.count("nvidia") > old.count("nvidia") for old, new in outcome.changes.values())
        assert not run_on(folder).changes
        run_on(folder, state="absent")
        assert contents(folder) == before


@pytest.mark.parametrize("name", [name for name, layout in LAYOUTS.items() if not layout.has_chart])
def test_packed_files_are_edited_like_others(name, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_UNPACKED", 0)
    holds_there_and_back(tmp_path, LAYOUTS[name].before, LAYOUTS[name].after, LAYOUTS[name].undecided)


@pytest.mark.parametrize("filler", FILLERS)
def test_files_without_a_gpu_keep_little_memory(filler, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MOST_UNPACKED", 0, raising=False)
    size = 20_000

    def peak(count):
        fill(tmp_path / str(count), filler, count, size)
        tracemalloc.start()
        assert not run_on(tmp_path / str(count)).edits
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(1)
    assert (peak(12) - peak(4)) / (8 * size) < 5


def test_too_many_documents_or_releases_are_refused(tmp_path, monkeypatch):
    write(tmp_path / "many", {f"{number}.yaml": "---\na: 1\n" * 70_000 for number in range(3)})
    with pytest.raises(Failure, match="limit of 200,000 YAML documents"):
        run_on(tmp_path / "many")
    monkeypatch.setattr(survey, "MOST_TARGETS", 1)
    with pytest.raises(Failure, match="limit of 1 releases and GPU workloads"):
        run_on(write(tmp_path / "few", LAYOUTS["helmfile-fleet-k3s"].before))
