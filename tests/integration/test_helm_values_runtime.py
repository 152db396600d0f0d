"""The file editor through Ansible, on the controller and on a host."""

from lab import programs
from support.clusters import deployment_template, write_chart
from support.running import LOCALHOST, run_play

VALUES = "password: hunter2\r\nreplicas: 1\r\n"
EDITED = VALUES + "runtimeClassName: nvidia\r\n"


def task(**arguments):
    return {"gpuops.runtime.helm_values_runtime": arguments}


def test_follows_a_link_keeps_the_mode_and_shows_no_secret(tmp_path):
    real, link = tmp_path / "real.yaml", tmp_path / "values.yaml"
    real.write_bytes(VALUES.encode())
    real.chmod(0o640)
    link.symlink_to(real)
    edit = task(path=str(link), chart_ref="ollama", backup=True)
    checked, first, second = run_play(LOCALHOST, [edit | {"check_mode": True}, edit, edit], "-vvv")
    assert (checked["changed"], first["changed"], second["changed"]) == (True, True, False)
    assert real.read_bytes().decode() == EDITED and link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    (backup,) = tmp_path.glob("*~")
    assert str(backup) == first["backup_file"] and backup.read_bytes().decode() == VALUES
    assert backup.stat().st_mode & 0o777 == 0o640
    assert "hunter2" not in first.output


def test_a_chart_that_was_never_seen_is_rendered_for_its_path(tmp_path):
    chart = write_chart(tmp_path / "novel", {"it": deployment_template("it", ".Values.engine.sandbox")}, {"engine": {}})
    values = tmp_path / "values.yaml"
    values.write_text("engine:\n  threads: 4\n")
    options = {"path": str(values), "chart_ref": str(chart), "binary_path": str(programs.helm(4))}
    found, wrong = run_play(LOCALHOST, [task(**options), task(**options, values_paths=["runtimeClassName"])])
    assert found["targets"][0]["paths_from"] == "chart"
    wrong.expect(fails="runtimeClassName")
    assert values.read_text() == "engine:\n  threads: 4\n  sandbox: nvidia\n"


def test_absent_restores_what_was_replaced_and_remove_leaves_a_class_that_it_never_set(tmp_path):
    replaced, theirs = tmp_path / "replaced.yaml", tmp_path / "theirs.yaml"
    replaced.write_text("runtimeClassName: crun\n")
    theirs.write_text("runtimeClassName: nvidia\n")
    undo = task(path=str(replaced), state="absent", force=True)
    leave = task(path=str(theirs), state="absent", ignore_foreign=True)
    results = run_play(LOCALHOST, [task(path=str(replaced), chart_ref="ollama"), undo, undo, leave])
    assert [each["changed"] for each in results] == [True, True, False, False]
    assert (replaced.read_text(), theirs.read_text()) == ("runtimeClassName: crun\n", "runtimeClassName: nvidia\n")


def test_a_refusal_names_the_line_and_leaves_the_file(tmp_path):
    values = tmp_path / "values.yaml"
    values.write_text("a: hunter2\na: 2\n")
    (result,) = run_play(LOCALHOST, [task(path=str(values))])
    assert "runtimeClassName" in result.expect(fails="At line 2")["msg"] and "hunter2" not in result.output
    assert values.read_text() == "a: hunter2\na: 2\n"


def test_the_role_edits_files_on_the_controller_and_on_a_host(host_with, own_cluster, tmp_path):
    host, local = host_with("2"), tmp_path / "values.yaml"
    local.write_bytes(VALUES.encode())
    host.write("/srv/values.yaml", VALUES)
    host.shell("chown lab /srv/values.yaml; chmod 600 /srv/values.yaml")
    files = [
        {"path": "values.yaml", "chart_ref": "ollama"},
        {"path": "/srv/values.yaml", "host": "host", "chart_ref": "ollama"},
    ]
    for state, text in (("present", EDITED), ("absent", VALUES)):
        variables = {"gpu_workloads_files": files, "gpu_workloads_state": state}
        role = {"ansible.builtin.import_role": {"name": "gpuops.runtime.gpu_workloads"}, "vars": variables}
        results = run_play(host.inventory, [role], environment=own_cluster.environment, cwd=tmp_path)
        assert not any(result.get("failed") for result in results), results[-1].output
        assert local.read_bytes().decode() == host.read("/srv/values.yaml") == text
    assert host.shell("stat --format='%U %a' /srv/values.yaml") == "lab 600"
