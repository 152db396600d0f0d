"""Releases of the Helm controller of k3s and RKE2. The controller does not run here; its job is done by hand."""

import pytest
import yaml

from lab import crds
from lab.kube import thing
from support.clusters import MODEL_SERVER, SERVER_VALUES

MODULE = "helm_release_runtime"
KINDS = "secrets,deployments,helmcharts,helmchartconfigs"
THEIRS = "# tuned on site\nimage: 'lab.test/busybox:1'   # pinned\n"


@pytest.fixture
def k3s(with_crds):
    cluster = with_crds([crds.HELM_CHART, crds.HELM_CHART_CONFIG], ["k3s-helmchart", "k3s-helmchartconfig"])
    spec = {"chart": "model-server", "version": "1.4.2", "valuesContent": yaml.safe_dump(SERVER_VALUES)}
    cluster.kube.apply(thing(crds.HELM_CONTROLLER, "HelmChart", "app", spec))
    return cluster


def config(cluster):
    return cluster.kube.get("helmchartconfig/app")["spec"]


def safe_policy(cluster):
    return "retry" if "'retry'" in str(cluster.kube.get("crd/helmchartconfigs.helm.cattle.io")["spec"]) else "abort"


def run_job(cluster):
    cluster.kube.install("app", MODEL_SERVER, SERVER_VALUES | (yaml.safe_load(config(cluster)["valuesContent"]) or {}))


def test_the_config_is_changed_and_the_release_left_to_the_controller(k3s):
    k3s.install_model_server()
    k3s.kube.apply(thing(crds.HELM_CONTROLLER, "HelmChartConfig", "app", {"valuesContent": THEIRS}))
    others = k3s.versions("secrets,deployments,helmcharts")
    result = k3s.converge(MODULE, KINDS, **k3s.release)
    assert config(k3s)["valuesContent"] == THEIRS + "runtimeClassName: nvidia\n" and "pinned" not in result.output
    assert config(k3s)["failurePolicy"] == safe_policy(k3s) and k3s.versions("secrets,deployments,helmcharts") == others

    run_job(k3s)
    assert k3s.class_of("deployment/app") == "nvidia" and not k3s.run(MODULE, **k3s.release)["changed"]
    assert k3s.release in k3s.run("gpu_workload_info", state="absent")["releases"]
    k3s.converge(MODULE, KINDS, state="absent", **k3s.release)
    assert config(k3s) == {"valuesContent": THEIRS, "failurePolicy": "reinstall"}


def test_a_config_that_was_made_for_the_class_goes_with_it(k3s):
    k3s.install_model_server()
    k3s.run(MODULE, **k3s.release)
    run_job(k3s)
    k3s.run(MODULE, state="absent", **k3s.release)
    assert k3s.kube.items("helmchartconfigs") == []


def test_a_class_that_the_user_has_copied_into_the_helmchart_is_theirs(k3s):
    k3s.install_model_server()
    k3s.run(MODULE, **k3s.release)
    run_job(k3s)
    k3s.kube.patch(
        "helmchart/app", {"spec": {"valuesContent": yaml.safe_dump(SERVER_VALUES | {"runtimeClassName": "nvidia"})}}
    )
    assert k3s.release not in k3s.run("gpu_workload_info", state="absent")["releases"]
    assert not k3s.run(MODULE, state="absent", **k3s.release)["changed"]


def test_what_the_controllers_own_upgrade_would_lose_or_ignore_is_refused(k3s):
    k3s.install_model_server()
    k3s.kube("create", "secret", "generic", "more", "--from-literal=values=runtimeClassName: ''")
    spec = {"valuesSecrets": [{"name": "more", "keys": ["values"]}]}
    k3s.kube.apply(thing(crds.HELM_CONTROLLER, "HelmChartConfig", "app", spec))
    k3s.refuses(MODULE, KINDS, "sets runtimeClassName, and outranks", **k3s.release)
    k3s.kube("delete", "helmchartconfig/app")
    k3s.kube("scale", "deployment/app", "--replicas=3")
    k3s.refuses(MODULE, KINDS, "would reset .spec.replicas", **k3s.release)


def test_a_failed_release_is_shielded_from_reinstall_and_upgraded(k3s):
    k3s.install_model_server("--wait", "--timeout=1s")
    k3s.kube.patch("helmchart/app", {"spec": {"set": {"runtimeClassName": ""}}})
    k3s.refuses(MODULE, KINDS, "in spec.set, which outranks any Config", **k3s.release)
    k3s.kube.patch("helmchart/app", {"spec": {"set": None, "version": None}})
    k3s.refuses(MODULE, KINDS, "may also install a newer chart. Set that to 1.4.2", force=True, **k3s.release)
    k3s.kube.patch("helmchart/app", {"spec": {"version": "1.4.2"}})

    claim = k3s.versions("pvc")
    k3s.converge(MODULE, KINDS, **k3s.release)
    assert (config(k3s)["valuesContent"], config(k3s)["failurePolicy"]) == (
        "runtimeClassName: nvidia\n",
        safe_policy(k3s),
    )
    assert k3s.kube.release("app")["status"] == "deployed" and k3s.versions("pvc").keys() == claim.keys()

    k3s.kube("annotate", "helmchartconfig/app", "objectset.rio.cattle.io/owner-name=site")
    k3s.refuses(MODULE, KINDS, "manifests folder", state="absent", **k3s.release)
