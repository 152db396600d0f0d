import pytest

from lab.kube import CHARTS, runtime_class
from support.clusters import write_chart

KINDS = "runtimeclasses,configmaps"
CHART = CHARTS / "rke2-runtimeclasses"
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {mode: fast}\n"
LISTED = [{"kind": "ConfigMap", "name": "settings"}]


def settings(mode="fast", **metadata):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "settings", **metadata},
        "data": {"mode": mode},
    }


def release(cluster, name="new"):
    return {"release_name": name, "release_namespace": cluster.namespace}


def test_adopted_classes_let_the_chart_install_and_stripped_marks_return(helm_cluster):
    cluster, kube = helm_cluster, helm_cluster.kube
    names = [f"{cluster.namespace}-{each}" for each in ("crun", "nvidia", "experimental")]
    values = {"runtimeClasses": [{"name": name, "handler": name} for name in names]}
    kube.apply(*(runtime_class(name, labels={"team": "ml"}) for name in names[:2]))
    identity = kube.get("runtimeclass", names[0])["metadata"]["uid"]
    assert "invalid ownership metadata" in kube.helm("install", "new", CHART, values=values).stderr

    manifest = kube.helm("template", "new", CHART, values=values).stdout
    result = cluster.converge("helm_ownership", KINDS, manifest=manifest, **release(cluster))
    assert result.actions == dict(zip(names, ["updated", "updated", "skipped"], strict=True))
    kube.install("new", CHART, values)

    marked = kube.get("runtimeclass", names[0])["metadata"]
    kube("label", "runtimeclass", *names, "app.kubernetes.io/managed-by-")
    kube("annotate", "runtimeclass", *names, "meta.helm.sh/release-name-", "meta.helm.sh/release-namespace-")
    resources = [{"api_version": "node.k8s.io/v1", "kind": "RuntimeClass", "name": name} for name in names]
    cluster.converge("helm_ownership", KINDS, resources=resources, **release(cluster))
    again = kube.get("runtimeclass", names[0])["metadata"]
    assert (again["uid"], again["annotations"]) == (identity, marked["annotations"])
    assert again["labels"] == {"team": "ml", "app.kubernetes.io/managed-by": "Helm"}


def test_only_the_marks_change_and_absent_takes_them_off(cluster):
    cluster.kube.apply(settings(labels={"a": "1"}, annotations={"b": "2"}))
    before = cluster.kube.get("configmap/settings")
    cluster.converge("helm_ownership", KINDS, resources=LISTED, keep=True, **release(cluster))
    assert cluster.kube.get("configmap/settings")["metadata"]["annotations"] == {
        "b": "2",
        "helm.sh/resource-policy": "keep",
        "meta.helm.sh/release-name": "new",
        "meta.helm.sh/release-namespace": cluster.namespace,
    }
    result = cluster.run("helm_ownership", resources=LISTED, state="absent", **release(cluster, "other"))
    assert result.actions == {"settings": "skipped"}
    cluster.converge("helm_ownership", KINDS, resources=LISTED, keep=False, state="absent", **release(cluster))
    after = cluster.kube.get("configmap/settings")
    assert after == before | {
        "metadata": before["metadata"] | {"resourceVersion": after["metadata"]["resourceVersion"]}
    }


def test_refuses_what_another_release_owns_or_still_lists(helm_cluster, tmp_path):
    cluster, kube = helm_cluster, helm_cluster.kube
    kube.install("old", write_chart(tmp_path / "old", {"settings": SETTINGS}))
    rival = f"Helm release {cluster.namespace}/old"
    cluster.refuses("helm_ownership", KINDS, rival, resources=LISTED, **release(cluster))
    result = cluster.run("helm_ownership", resources=LISTED, state="absent", **release(cluster, "old"))
    assert "still lists" in result.output
    cluster.refuses("helm_ownership", KINDS, rival, resources=LISTED, **release(cluster))
    assert rival in cluster.run("helm_ownership", resources=LISTED, force=True, **release(cluster)).output


def test_adopts_what_an_uninstalled_release_left(helm_cluster, tmp_path):
    kept = SETTINGS.replace("name: settings", "name: settings, annotations: {helm.sh/resource-policy: keep}")
    helm_cluster.kube.install("old", write_chart(tmp_path / "old", {"settings": kept}))
    assert helm_cluster.kube.helm("uninstall", "old", "--keep-history").returncode == 0
    assert helm_cluster.run("helm_ownership", resources=LISTED, **release(helm_cluster)).actions == {
        "settings": "updated"
    }


def test_a_class_with_another_handler_stops_the_batch(cluster):
    cluster.kube.apply(settings(), runtime_class(cluster.namespace, "runc"))
    manifest = f"{SETTINGS}---\n{runtime_class(cluster.namespace, 'nvidia')}"
    message = "has the handler runc but the manifest has nvidia"
    cluster.refuses("helm_ownership", KINDS, message, manifest=manifest, force=True, **release(cluster))


def test_warns_of_the_conflict_that_helm_4_then_has(cluster, tmp_path):
    cluster.kube.apply(settings("slow"), manager="kubectl-by-hand")
    result = cluster.run("helm_ownership", manifest=SETTINGS, **release(cluster))
    assert ".data.mode (set by kubectl-by-hand)" in result.output
    assert result["objects"][0]["field_managers"] == ["kubectl-by-hand"]
    assert "conflict" in cluster.kube.helm("install", "new", write_chart(tmp_path / "new", {"s": SETTINGS})).stderr


def test_hooks_and_unserved_kinds_are_left_and_secrets_stay_out_of_the_result(cluster):
    cluster.kube.apply(settings())
    cluster.kube("create", "secret", "generic", "login", "--from-literal=password=hunter2")
    manifest = "\n---\n".join(
        [
            SETTINGS.replace("name: settings", "name: settings, annotations: {helm.sh/hook: test}"),
            "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}",
            "{apiVersion: later.example.org/v1, kind: Thing, metadata: {name: thing}}",
        ]
    )
    result = cluster.run("helm_ownership", manifest=manifest, **release(cluster))
    assert result.actions == {"login": "updated", "thing": "skipped"}
    assert "hunter2" not in result.output and "aHVudGVyMg" not in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"manifest": "a: [1\nb: 2"}, "not valid YAML at line 2"),
        ({"manifest": "./a-file-name.yaml"}, "helm template"),
        ({"resources": [{"kind": "RuntimeClass", "name": "nvidia"}]}, "serves no RuntimeClass in v1"),
    ],
)
def test_bad_input(cluster, arguments, message):
    cluster.refuses("helm_ownership", KINDS, message, **arguments, **release(cluster))
