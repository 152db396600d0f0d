"""What may be secret reaches no output, and no file that outlives a run."""

import json
import subprocess
import sys

import pytest

from lab import programs
from lab.kube import runtime_class
from lab.shell import until
from support.clusters import deployment_template, write_chart
from support.running import COLLECTIONS
from support.scenes import gpu_node, plugin
from support.troubles import CREATING, crashing, event, pod

SECRET = "swordfish"


def test_no_value_of_a_pod_and_no_line_of_its_log_is_quoted(scene):
    failing, stuck = pod("app", crashing()), pod("stuck", CREATING)
    stuck["spec"]["containers"][0]["env"] = [{"name": "DB_PASSWORD", "value": SECRET}]
    scene.add(gpu_node(), runtime_class("nvidia"), *plugin(), failing, stuck)
    scene.add(event(stuck, "FailedPostStartHook", f"the hook could not log in with {SECRET}"))
    for log, quoted in (
        (f"login with {SECRET} failed: CUDA out of memory, for {SECRET}\n", "Its log has: CUDA out of memory."),
        (f"ValueError: {SECRET} is wrong\n", "Its log has: ValueError."),
    ):
        scene.kubelet.logs = {"ai/app": log}
        result = scene.cluster.run("gpu_diagnosis_info", workload="ai/app", reports=["json", "html"])
        assert quoted in result["findings"][0]["evidence"] and SECRET not in result.output
    result = scene.cluster.run("gpu_diagnosis_info")
    assert "could not log in with [hidden]" in result.output and SECRET not in result.output


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("upper .Values.password", "SWORDFISH"),
        ("trunc 5 .Values.password", "sword"),
        (".Values.pin", "zq"),
        ('replace "s" "t" .Values.password', "twordfith"),
    ],
)
def test_a_secret_that_a_template_has_changed_is_not_in_helms_error(helm_cluster, tmp_path, expression, shown):
    refusal = (
        f'{{{{ if .Values.runtimeClassName }}}}{{{{ fail (printf "no class for %s" ({expression})) }}}}{{{{ end }}}}'
    )
    chart = write_chart(tmp_path / "chart", {"app": deployment_template("app", ".Values.runtimeClassName") + refusal})
    helm_cluster.kube.install("app", chart, {"password": SECRET, "pin": "zq"})
    options = {**helm_cluster.release, "values_paths": ["runtimeClassName"]}
    result = helm_cluster.run("helm_release_runtime", fails="no class for ***", **options)
    assert shown not in result["msg"]


def test_a_killed_run_leaves_no_values_and_no_credentials(cluster, tmp_path):
    cluster.install_model_server()
    scratch, slow_helm = tmp_path / "scratch", tmp_path / "helm"
    scratch.mkdir()
    # The real Helm, which waits at its first render until the test has looked around.
    wait = f"touch {tmp_path}/rendering; while [ -d {scratch} ] && [ ! -e {tmp_path}/go ]; do sleep 0.1; done"
    slow_helm.write_text(f'#!/bin/sh\nif [ "$1" = upgrade ]; then {wait}; fi\nexec {programs.helm(4)} "$@"\n')
    slow_helm.chmod(0o755)
    arguments = {"ANSIBLE_MODULE_ARGS": {**cluster.release, "binary_path": str(slow_helm)}}
    (tmp_path / "arguments").write_text(json.dumps(arguments))
    module = "ansible_collections.gpuops.runtime.plugins.modules.helm_release_runtime"
    environment = cluster.environment | {"TMPDIR": str(scratch), "PYTHONPATH": COLLECTIONS}
    with subprocess.Popen([sys.executable, "-m", module, tmp_path / "arguments"], env=environment) as process:
        try:
            until("Helm to start", (tmp_path / "rendering").exists, interval=0.1)
            files = [path.read_bytes() for path in scratch.rglob("*") if path.is_file()]
            assert files and not any(b"hunter2" in each for each in files)
            process.kill()
            until("the folders to go", lambda: not any(scratch.iterdir()), timeout=20, interval=0.1)
        finally:
            (tmp_path / "go").touch()
