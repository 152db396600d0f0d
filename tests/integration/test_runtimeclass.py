import pytest

from lab.kube import pod_spec, runtime_class, workload

KIND = "runtimeclasses"
OPERATOR = {"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "name": "policy", "uid": "1", "controller": True}
OWNERS = {
    "k3s (add-on runtimes)": {
        "labels": {"objectset.rio.cattle.io/hash": "1f"},
        "annotations": {"objectset.rio.cattle.io/owner-name": "runtimes"},
    },
    "Helm release kube-system/classes": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "classes", "meta.helm.sh/release-namespace": "kube-system"},
    },
    "the GPU Operator": {"ownerReferences": [OPERATOR]},
    "a Helm hook": {"annotations": {"helm.sh/hook": "pre-install"}},
}


@pytest.fixture
def name(cluster):
    return cluster.namespace


def test_creates_updates_and_deletes_its_own_class(cluster, name):
    scheduling = {"nodeSelector": {"gpu": True, "zone": "a"}, "tolerations": [{"key": "gpu", "value": 1}]}
    wanted = {
        "name": name,
        "overhead": {"cpu": 0.25, "memory": "1024Mi"},
        "scheduling": scheduling,
        "labels": {"a": "b"},
    }
    result = cluster.converge("runtimeclass", KIND, **wanted)
    live = cluster.kube.get(KIND, name)
    assert (result["server"], result.actions) == (cluster.server.url, {name: "created"})
    assert live["handler"] == name
    assert live["overhead"] == {"podFixed": {"cpu": "250m", "memory": "1Gi"}}
    assert live["scheduling"] == {
        "nodeSelector": {"gpu": "true", "zone": "a"},
        "tolerations": [{"key": "gpu", "value": "1"}],
    }
    assert live["metadata"]["labels"] == {"a": "b", "app.kubernetes.io/managed-by": "gpuops.runtime"}
    assert not cluster.run("runtimeclass", name=name)["changed"]

    cluster.converge("runtimeclass", KIND, name=name, overhead={}, scheduling={"node_selector": {"zone": "b"}})
    updated = cluster.kube.get(KIND, name)
    assert "overhead" not in updated and updated["scheduling"] == {"nodeSelector": {"zone": "b"}}
    assert updated["metadata"]["uid"] == live["metadata"]["uid"]

    cluster.converge("runtimeclass", KIND, name=name, state="absent")
    assert cluster.kube.get(KIND, name) is None


@pytest.mark.parametrize("owner", OWNERS)
def test_another_owners_class_needs_force(cluster, name, owner):
    cluster.kube.apply(runtime_class(name, **OWNERS[owner]))
    result = cluster.run("runtimeclass", name=name)
    assert not result["changed"] and result["objects"][0]["owner"] == owner
    for change in ({"overhead": {"cpu": 1}}, {"state": "absent"}):
        assert "set force" in cluster.refuses("runtimeclass", KIND, owner, name=name, **change)["msg"]
    assert cluster.run("runtimeclass", name=name, state="absent", ignore_foreign=True).actions == {name: "skipped"}
    cluster.run("runtimeclass", name=name, overhead={"cpu": 1}, force=True)
    assert cluster.kube.get(KIND, name)["overhead"] == {"podFixed": {"cpu": "1"}}


def test_another_handler_is_replaced_only_with_force_and_keeps_the_rest(cluster, name):
    cluster.kube.apply(runtime_class(name, "old", labels={"team": "ml"}) | {"overhead": {"podFixed": {"cpu": "1"}}})
    cluster.refuses("runtimeclass", KIND, "Set force", name=name, handler="new")
    cluster.refuses("runtimeclass", KIND, "RFC 1123", name=name, handler="Not_Valid", force=True)
    assert cluster.converge("runtimeclass", KIND, name=name, handler="new", force=True).actions == {name: "replaced"}
    live = cluster.kube.get(KIND, name)
    assert (live["handler"], live["metadata"]["labels"], live["overhead"]) == (
        "new",
        {"team": "ml"},
        {"podFixed": {"cpu": "1"}},
    )


@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
def test_deleting_a_class_in_use_needs_force(cluster, name, kind):
    cluster.run("runtimeclass", name=name)
    spec = pod_spec(runtimeClassName=name)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "user"}, "spec": spec}
    cluster.kube.apply(pod if kind == "Pod" else workload(kind, "user", spec, replicas=0))
    assert "force" in cluster.refuses("runtimeclass", KIND, f"{kind} {name}/user", name=name, state="absent")["msg"]
    assert cluster.run("runtimeclass", name=name, state="absent", force=True).actions == {name: "deleted"}


def test_deleting_a_hand_made_class_needs_force(cluster, name):
    cluster.kube.apply(runtime_class(name))
    cluster.refuses("runtimeclass", KIND, "not created by this collection. Set force", name=name, state="absent")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"handler": "with.dots"}, "dots"),
        ({"overhead": {"cpu": "lots"}}, "quantities"),
        ({"overhead": {"cpu": -1}}, "greater"),
    ],
)
def test_one_bad_class_stops_the_whole_batch(cluster, name, bad, message):
    cluster.refuses("runtimeclass", KIND, message, classes=[{"name": name}, {"name": f"{name}-2", **bad}])


def test_marks_new_and_unowned_classes_as_a_releases(cluster, name):
    cluster.kube.apply(runtime_class(name))
    release = {"name": "classes", "namespace": "kube-system"}
    result = cluster.converge(
        "runtimeclass", KIND, classes=[{"name": name}, {"name": f"{name}-2"}], helm_release=release
    )
    assert result.actions == {name: "updated", f"{name}-2": "created"}
    for each in result.actions:
        assert OWNERS["Helm release kube-system/classes"].items() <= cluster.kube.get(KIND, each)["metadata"].items()
