"""Releases in every state, on Helm 3 and 4."""

import json
import shutil

import pytest

from lab import programs
from lab.kube import pod_spec, workload
from support.clusters import MODEL_SERVER, SERVER_VALUES, deployment_template, write_chart

MODULE = "helm_release_runtime"
KINDS = "secrets,deployments,pvc"
CLASS = {"runtimeClassName": "nvidia"}


def assert_repaired(cluster, claim, revision, values=SERVER_VALUES):
    wanted = {"revision": revision, "status": "deployed", "chart": "model-server-1.4.2", "values": values | CLASS}
    assert cluster.kube.release("app") == wanted
    assert cluster.class_of("deployment/app") == "nvidia" and cluster.versions("pvc").keys() == claim.keys()


def test_keeps_every_value_and_shows_none_even_to_the_process_list(helm_cluster, tmp_path):
    cluster, spy = helm_cluster, tmp_path / "helm"
    spy.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\nexec {programs.helm(cluster.kube.helm_major)} "$@"\n')
    spy.chmod(0o755)
    cluster.install_model_server()
    claim = cluster.versions("pvc")
    result = cluster.converge(MODULE, KINDS, binary_path=spy, **cluster.release)
    assert_repaired(cluster, claim, 2)
    assert (result["objects"][0]["values_revision"], result["objects"][0]["values_paths"]) == (1, ["runtimeClassName"])
    calls = (tmp_path / "calls").read_text()
    assert "upgrade" in calls and "hunter2" not in calls + result.output

    cluster.converge(MODULE, KINDS, state="absent", **cluster.release)
    assert cluster.kube.release("app")["values"] == SERVER_VALUES and cluster.class_of("deployment/app") is None


def test_a_failed_install_is_upgraded(helm_cluster):
    assert helm_cluster.install_model_server("--wait", "--timeout=1s").returncode
    claim = helm_cluster.versions("pvc")
    helm_cluster.converge(MODULE, KINDS, **helm_cluster.release)
    assert_repaired(helm_cluster, claim, 2)


def test_a_failed_upgrade_keeps_its_own_values_unless_they_would_delete_the_volume(helm_cluster):
    cluster, kube = helm_cluster, helm_cluster.kube
    cluster.install_model_server()
    claim = cluster.versions("pvc")
    assert kube.helm("upgrade", "app", MODEL_SERVER, values={"server": {"gpus": 1}, "strategy": "Wrong"}).returncode
    cluster.refuses(MODULE, KINDS, "would delete PersistentVolumeClaim app", **cluster.release)

    later = SERVER_VALUES | {"image": "lab.test/busybox:2"}
    assert kube.helm("upgrade", "app", MODEL_SERVER, "--wait", "--timeout=1s", values=later).returncode
    assert cluster.run(MODULE, **cluster.release)["objects"][0]["values_revision"] == 3
    assert_repaired(cluster, claim, 4, later)


@pytest.mark.parametrize("status", ["pending-install", "pending-upgrade"])
def test_a_pending_release_is_recovered_only_on_request_and_when_old(helm_cluster, status):
    cluster, revision = helm_cluster, 1 + (status == "pending-upgrade")
    cluster.install_model_server()
    if revision == 2:
        cluster.kube.install("app", MODEL_SERVER, SERVER_VALUES)
        cluster.edit_revision(1, "deployed")
    claim = cluster.versions("pvc")
    cluster.edit_revision(revision, status, age=60)
    cluster.refuses(MODULE, KINDS, "set recover_pending", **cluster.release)
    cluster.refuses(MODULE, KINDS, "only after 900 s", recover_pending=True, **cluster.release)
    cluster.converge(MODULE, KINDS, recover_pending=True, recover_pending_after=30, **cluster.release)
    assert_repaired(cluster, claim, revision + 1)


@pytest.mark.parametrize("declared", [True, False], ids=["declared", "vendored"])
def test_subcharts_need_their_source(helm_cluster, tmp_path, declared):
    cluster, key = helm_cluster, "engine" if declared else "model-server"
    dependencies = [{"name": "model-server", "version": "1.4.2", "alias": key}] if declared else []
    templates = {"ui": deployment_template("ui", ".Values.runtimeClassName", gpu=False)}
    chart = write_chart(tmp_path / "chat", templates, dependencies=dependencies)
    shutil.copytree(MODEL_SERVER, chart / "charts/model-server")
    cluster.kube.install("app", chart, {key: SERVER_VALUES})
    claim = cluster.versions("pvc")
    cluster.refuses(MODULE, KINDS, "Give chart_ref", **cluster.release)
    cluster.refuses(MODULE, KINDS, "Give the same chart and version", chart_ref=MODEL_SERVER, **cluster.release)
    cluster.converge(MODULE, KINDS, chart_ref=chart, **cluster.release)
    assert cluster.kube.release("app")["values"] == {key: SERVER_VALUES | CLASS}
    assert (cluster.class_of("deployment/app"), cluster.class_of("deployment/ui")) == ("nvidia", None)
    assert claim and cluster.versions("pvc").keys() == claim.keys()


GENERATED = """
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata:
  name: login
  annotations: {revision: "{{ .Release.Revision }}", at: "{{ now }}"}
data:
  random: {{ randAlphaNum 20 | b64enc }}
  kept: {{ if $old }}{{ $old.data.kept }}{{ else }}{{ randAlphaNum 20 | b64enc }}{{ end }}
stringData:
  size: "{{ .Values.size }}"
"""


def test_random_and_looked_up_values_stay_as_they_are(helm_cluster, tmp_path):
    cluster = helm_cluster
    templates = {"login": GENERATED, "app": deployment_template("app", ".Values.runtimeClassName")}
    cluster.kube.install("app", write_chart(tmp_path / "app", templates), None, "--set=size=1000000")
    before = cluster.kube.get("secret/login")["data"]
    for state, wanted in (("present", "nvidia"), ("absent", None)):
        result = cluster.run(MODULE, state=state, **cluster.release)
        assert cluster.kube.get("secret/login")["data"] == before and cluster.class_of("deployment/app") == wanted
        assert before["random"] not in result.output


def test_drift_is_repaired_without_a_revision(helm_cluster):
    cluster = helm_cluster
    cluster.kube.install("app", MODEL_SERVER, SERVER_VALUES | CLASS)
    claim = cluster.versions("pvc")
    cluster.kube.patch("deployment/app", {"spec": {"template": {"spec": {"runtimeClassName": None}}}})
    result = cluster.converge(MODULE, KINDS, **cluster.release)
    assert "drifted" in result.reasons["app"]
    assert_repaired(cluster, claim, 1)
    cluster.run(MODULE, state="absent", **cluster.release)
    assert cluster.class_of("deployment/app") is None


def test_helm_4_does_not_overwrite_a_hand_edit_unless_forced(cluster):
    cluster.install_model_server()
    claim = cluster.versions("pvc")
    cluster.kube.patch("deployment/app", {"spec": {"replicas": 3}})
    cluster.refuses(MODULE, KINDS, ".spec.replicas of Deployment", **cluster.release)
    assert "resets what was changed by hand" in cluster.run(MODULE, force=True, **cluster.release).output
    assert_repaired(cluster, claim, 2)


@pytest.mark.parametrize(
    ("marks", "manager", "advice"),
    [
        (
            {"labels": {"helm.toolkit.fluxcd.io/name": "chat", "helm.toolkit.fluxcd.io/namespace": "ops"}},
            "x",
            "Flux HelmRelease ops/chat",
        ),
        (
            {"annotations": {"argocd.argoproj.io/tracking-id": "chat:apps/Deployment:ai/app"}},
            "x",
            "Argo CD Application chat",
        ),
        ({"annotations": {"any": "thing"}}, "terraform-provider-helm_v3.1.2", "helm_release resource"),
    ],
    ids=["flux", "argocd", "terraform"],
)
def test_another_tools_release_needs_force(helm_cluster, marks, manager, advice):
    cluster = helm_cluster
    cluster.install_model_server()
    cluster.kube.patch("deployment/app", {"metadata": marks}, f"--field-manager={manager}")
    cluster.refuses(MODULE, KINDS, advice, **cluster.release)
    (expiry,) = cluster.run(MODULE, force=True, **cluster.release)["repaired_until"]
    assert "next applies" in expiry["until"] and advice in str(expiry)
    assert cluster.class_of("deployment/app") == "nvidia"


def test_argo_cd_has_no_release_but_is_named(cluster):
    rendered = workload("Deployment", "app", pod_spec())
    rendered["metadata"]["labels"] = {"app.kubernetes.io/instance": "app"}
    cluster.kube.apply(rendered, manager="argocd-controller")
    cluster.refuses(MODULE, KINDS, "its objects belong to Argo CD", **cluster.release)


def test_a_batch_is_checked_before_its_first_upgrade(cluster):
    cluster.install_model_server()
    releases = [{"name": name, "namespace": cluster.namespace} for name in ("app", "typo")]
    cluster.refuses(MODULE, KINDS, f"There is no Helm release {cluster.namespace}/typo", releases=releases)
    cluster.refuses(MODULE, KINDS, "There is no RuntimeClass absent", runtime_class="absent", **cluster.release)
    cluster.refuses(MODULE, KINDS, "Install Helm 3 or 4 on the controller", binary_path="/none/helm", **cluster.release)


def test_a_release_that_someone_upgrades_meanwhile_is_left(cluster, tmp_path):
    cluster.install_model_server()
    (tmp_path / "theirs.json").write_text(json.dumps(SERVER_VALUES | {"image": "theirs"}))
    helm, theirs = programs.helm(4), f"upgrade app {MODEL_SERVER} -n {cluster.namespace} -f {tmp_path}/theirs.json"
    (tmp_path / "helm").write_text(f'#!/bin/sh\nmkdir {tmp_path}/once && {helm} {theirs} >&2\nexec {helm} "$@"\n')
    (tmp_path / "helm").chmod(0o755)
    cluster.run(MODULE, binary_path=tmp_path / "helm", fails="changed by someone else", **cluster.release)
    assert cluster.kube.release("app")["values"]["image"] == "theirs"


def test_only_the_latest_revision_is_fetched(cluster, proxy):
    for _ in range(3):
        cluster.kube.install("app", MODEL_SERVER, SERVER_VALUES | CLASS)
    assert not cluster.run(MODULE, **cluster.release, **proxy.options)["changed"] and not proxy.writes
    assert [each.rpartition(".")[2] for each in proxy.requests if "/secrets/" in each] == ["v3?"]
