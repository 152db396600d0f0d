"""`setup` and then `remove` leave every spec as it was."""

import json

import pytest

from lab import crds
from lab.kube import CHARTS, Kube, pod_spec, runtime_class, thing, workload
from support.clusters import MODEL_SERVER, SERVER_VALUES, deployment_template, write_chart
from support.running import run_playbook
from support.scenes import gpu_node, plugin

KINDS = "deployments,daemonsets,configmaps,pvc,rayclusters"
RAY = crds.crd("ray.io/v1", "RayCluster")
EACH_MODEL = "{{- range .Values.models }}\n---\n%s\n{{- end }}"


def play(cluster, name, fails=False, **variables):
    variables |= {"gpu_cluster_only": True, "gpu_workloads_wait": False}
    arguments = ("-e", json.dumps(variables), "--skip-tags=verify")
    return " ".join(run_playbook(name, None, *arguments, environment=cluster.environment, fails=fails).split())


def ray_cluster(*classes):
    specs = (pod_spec(**({"runtimeClassName": name} if name else {})) for name in classes)
    return thing(
        "ray.io/v1", "RayCluster", "ray", {"workerGroupSpecs": [{"template": {"spec": each}} for each in specs]}
    )


@pytest.mark.parametrize("major", [3, 4])
def test_what_users_had_set_stays_and_what_was_replaced_returns(scene, tmp_path, major):
    cluster, kube = scene.cluster, Kube(scene.cluster.kube.kubeconfig, "ai", major)
    scene.add(gpu_node(handlers=["runc", "crun", "nvidia"]), runtime_class("nvidia"), runtime_class("crun"), *plugin())
    scene.add(RAY, ray_cluster("nvidia", None, "crun"))
    for name, own in (("theirs", "nvidia"), ("replaced", "crun"), ("plain", None)):
        scene.add(workload("Deployment", name, pod_spec(**({"runtimeClassName": own} if own else {}))))
    templates = {
        name: deployment_template(name, f"(.Values.{name}).runtimeClassName") for name in ("one", "two", "three")
    }
    templates["listed"] = EACH_MODEL % deployment_template("listed", ".sandbox")
    chart = write_chart(tmp_path / "parts", templates, {"models": [{"name": "default"}]})
    kube.install("parts", chart, {"one": {"runtimeClassName": "nvidia"}, "two": {"runtimeClassName": "crun"}})
    kube.install("keyless", write_chart(tmp_path / "keyless", {"a": deployment_template("keyless", '""')}))
    kube.install("by-hand", MODEL_SERVER, SERVER_VALUES)
    kube.patch("deployment/by-hand", {"spec": {"template": {"spec": {"runtimeClassName": "nvidia"}}}})
    releases = ("parts", "keyless", "by-hand")

    def state():
        return cluster.contents(KINDS), [kube.release(name)["values"] for name in releases]

    before = state()
    common = {"gpu_helm_binary": str(kube.helm_program), "gpu_workloads_fallback": "patch"}
    listed = [{"name": "by-hand", "namespace": "ai"}]
    play(
        cluster, "setup", gpu_workloads_discover=True, gpu_workloads_force=True, gpu_workloads_releases=listed, **common
    )
    assert {cluster.class_of(name) for name in cluster.contents("deployments")} == {"nvidia"}
    assert "crun" not in str(cluster.contents("rayclusters")) and kube.release("parts")["revision"] == 2
    play(cluster, "remove", **common)
    assert state() == before
    assert "Changed: nothing." in play(cluster, "remove", **common)
    assert not cluster.run("helm_release_runtime", release_name="parts", release_namespace="ai", state="absent")[
        "changed"
    ]


def test_a_class_that_was_replaced_returns(scene):
    theirs = runtime_class("nvidia", "nvidai") | {"overhead": {"podFixed": {"cpu": "250m"}}}
    scene.add(gpu_node(), theirs, *plugin())
    cluster = scene.cluster
    classes = [{"name": "nvidia", "overhead": {}, "scheduling": {"node_selector": {"gpu": "yes"}}}]
    play(cluster, "setup", gpu_runtimeclass_force=True, gpu_runtimeclass_classes=classes)
    assert cluster.kube.get("runtimeclass/nvidia")["handler"] == "nvidia"
    play(cluster, "remove")
    live = cluster.kube.get("runtimeclass/nvidia")
    assert live | {"metadata": theirs["metadata"]} == theirs and "annotations" not in live["metadata"]


def test_remove_refuses_before_its_first_change(scene):
    cluster, kube = scene.cluster, scene.cluster.kube
    scene.add(gpu_node(), RAY, ray_cluster("nvidia", None), workload("Deployment", "plain", pod_spec()))
    cluster.install_model_server()
    cluster.run("runtimeclass", name="nvidia")
    scene.add(*plugin())
    play(cluster, "setup", gpu_workloads_discover=True)
    watched = f"{KINDS},runtimeclasses,secrets"
    before = cluster.versions(watched)
    assert "is in use by DaemonSet ai/plugin, RayCluster ai/ray" in play(cluster, "remove", fails=True)
    assert cluster.versions(watched) == before

    kube("scale", "deployment/app", "--replicas=3")
    before = cluster.versions(watched)
    assert "would reset .spec.replicas" in play(cluster, "remove", fails=True, gpu_runtimeclass_force=True)
    assert cluster.versions(watched) == before


@pytest.mark.parametrize("installed_by_us", [True, False])
def test_the_daemons_beside_a_plugin_keep_the_class_as_long_as_it_does(scene, installed_by_us):
    """The chart's MPS daemon looks like a workload, but the value that takes its class off crashes the plugin."""
    scene.add(gpu_node(gpus=0), runtime_class("nvidia"))
    cluster, chart, name = scene.cluster, CHARTS / "nvidia-device-plugin", "nvidia-device-plugin"
    if installed_by_us:
        cluster.run("device_plugin", nodes=["gpu-1"], release_namespace="ai", chart_ref=str(chart), wait=False)
    cluster.kube.install(name, chart, {"note": "no class"})
    cluster.run("helm_release_runtime", release_name=name, release_namespace="ai")
    assert cluster.class_of(f"daemonset/{name}-mps-control-daemon") == "nvidia"

    assert cluster.run("gpu_workload_info", state="absent")["releases"] == []
    output = play(cluster, "remove", gpu_device_plugin_release_namespace="ai")
    assert ("Take the class nvidia off" in output) != installed_by_us
    classes = [cluster.class_of(each) for each in cluster.contents("daemonsets")]
    assert classes == ([] if installed_by_us else [None, None])


def test_a_release_with_the_mark_of_the_first_release_alone_is_undone(scene):
    scene.add(gpu_node(), runtime_class("nvidia"), *plugin())
    kube = scene.cluster.kube
    description = "--description=runtimeClassName, by gpuops.runtime, with the values of revision 1"
    marks = ("--labels=gpuops.runtime/class-set=true", description)
    kube.install("app", MODEL_SERVER, SERVER_VALUES | {"runtimeClassName": "nvidia"}, *marks)
    play(scene.cluster, "remove")
    assert kube.release("app")["values"] == SERVER_VALUES


def test_in_a_list_with_keys_each_item_has_its_own_author(scene):
    item = crds.fields(groupName=crds.TEXT, template=crds.ANYTHING) | {"required": ["groupName"]}
    groups = {
        "type": "array",
        "items": item,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["groupName"],
    }
    scene.add(
        gpu_node(), runtime_class("nvidia"), crds.crd("ray.io/v1", "RayCluster", crds.fields(workerGroupSpecs=groups))
    )
    ray, cluster = ray_cluster(None), scene.cluster
    ray["spec"]["workerGroupSpecs"][0]["groupName"] = "first"
    scene.add(ray)
    cluster.run("workload_runtime", kinds=["RayCluster"])
    (later,) = ray_cluster("nvidia")["spec"]["workerGroupSpecs"]
    cluster.kube.patch(
        "raycluster/ray", [{"op": "add", "path": "/spec/workerGroupSpecs/0", "value": later | {"groupName": "later"}}]
    )
    play(cluster, "remove")
    live = cluster.kube.get("raycluster/ray")["spec"]["workerGroupSpecs"]
    assert [each["template"]["spec"].get("runtimeClassName") for each in live] == ["nvidia", None]
