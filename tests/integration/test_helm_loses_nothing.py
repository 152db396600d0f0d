"""After a repair the live objects differ in the class alone, or nothing was written and the error says why."""

import contextlib
import json
import os
import random
import secrets
import signal
import subprocess
import sys

import pytest

from lab import programs
from lab.kube import pod_spec, thing
from lab.shell import until
from support.clusters import Cluster, classes_of, deployment_template, differing, write_chart

MODULE = "helm_release_runtime"
KINDS = "secrets,deployments,configmaps,jobs,pvc"
APP = """apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
    spec:
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . }}
      {{- end }}
      containers:
        - name: main
          image: {{ .Values.image | default "lab.test/app:1" }}
          env: [{name: LEVEL, value: info}]
          resources:
            limits: {nvidia.com/gpu: 1, memory: 1Gi}
"""
JOB = thing("batch/v1", "Job", "seed", {"template": {"spec": pod_spec(None, restartPolicy="Never")}})
MIGRATION = JOB | {"metadata": {"name": "migrate", "annotations": {"helm.sh/hook": "pre-upgrade"}}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "storageClassName": "growing", "resources": {"requests": {"storage": "1Gi"}}}
TEMPLATES = {
    "app": APP,
    "login": "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: first-password}}",
    "claim": json.dumps(thing("v1", "PersistentVolumeClaim", "data", CLAIM)),
    "seed": json.dumps(JOB),
    "migrate": json.dumps(MIGRATION),
}
GROWING = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "growing"}}
SCALARS = """apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    nonce: {{ randAlpha 12 }}
data:
  backup_at: 23:30
  greeting: "ready 🚀"
  key: |
    {{ randAlpha 12 }}
    second line
  last: kept
"""
NUMBERS = "  revisionHistoryLimit: 1e+06\n  selector:"
LARGE = "      terminationGracePeriodSeconds: 9007199254740993\n      containers:"
ROLLING = "      labels: {app: app}\n      annotations: {roll: {{ randAlpha 8 }}, at: 23:30}"


def rotate_secret(kube, _chart):
    kube.patch("secret/login", {"stringData": {"password": "rotated-password"}})


def raise_limit(kube, _chart):
    kube("set", "resources", "deployment/app", "--limits=memory=8Gi")


def fail_in_hook(kube, chart):
    assert kube.helm("upgrade", "app", chart, "--timeout=1s", values={"image": "lab.test/app:2"}).returncode


def grow_claim(kube, _chart):
    kube.apply(GROWING | {"provisioner": "lab.test/none", "allowVolumeExpansion": True})
    kube.patch("pvc/data", {"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}}, "--subresource=status")
    kube.patch("pvc/data", {"spec": {"resources": {"requests": {"storage": "5Gi"}}}})
    kube.patch("pvc/data", {"status": {"capacity": {"storage": "5Gi"}}}, "--subresource=status")


def delete_job(kube, _chart):
    kube("delete", "job/seed")


def hand_to_fleet(kube, _chart):
    kube("label", "deployment/app", "objectset.rio.cattle.io/hash=5f3a")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (rotate_secret, "reset .data.password of Secret login"),
        (raise_limit, "limits.memory of Deployment app"),
        (fail_in_hook, "image of Deployment app. Revision 2 is failed"),
        (grow_claim, "spec.resources.requests.storage of PersistentVolumeClaim data"),
        (delete_job, "create Job seed again"),
        (hand_to_fleet, "belongs to Fleet bundle app. To change it, edit helm.values in its fleet.yaml"),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_what_an_upgrade_would_lose_is_refused_and_a_patch_keeps_it(helm_cluster, tmp_path, spoil, message):
    cluster, kube, chart = helm_cluster, helm_cluster.kube, write_chart(tmp_path / "app", TEMPLATES)
    kube.install("app", chart)
    spoil(kube, chart)
    before, release = cluster.contents(), kube.release("app")
    refusal = cluster.refuses(MODULE, KINDS, message, **cluster.release)
    assert "fallback=patch" in refusal["msg"] and "-password" not in refusal.output

    result = cluster.run(MODULE, fallback="patch", **cluster.release)
    assert differing(before, cluster.contents()) == classes_of("Deployment/app") and kube.release("app") == release
    fate = "Fleet bundle app next applies" if spoil is hand_to_fleet else "A plain `helm upgrade` keeps the patch"
    assert fate in result.output
    cluster.run(MODULE, fallback="patch", state="absent", **cluster.release)
    assert cluster.contents() == before


def test_scalars_keep_their_type_and_value_beside_random_ones(helm_cluster, tmp_path):
    cluster = helm_cluster
    app = APP.replace("  selector:", NUMBERS).replace("      containers:", LARGE)
    app = app.replace("      labels: {app: app}", ROLLING)
    cluster.kube.install("app", write_chart(tmp_path / "app", {"app": app, "settings": SCALARS}))
    before = cluster.contents()
    assert before["ConfigMap/settings"]["data"]["backup_at"] == "23:30"
    assert cluster.run(MODULE, **cluster.release).actions == {"app": "upgraded"}
    assert differing(before, cluster.contents()) == classes_of("Deployment/app")


@pytest.mark.parametrize("states_class", [False, True])
def test_what_the_warning_says_of_the_next_upgrade_is_true(helm_cluster, tmp_path, states_class):
    cluster, kube = helm_cluster, helm_cluster.kube
    kube.apply(
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "crun"}, "handler": "crun"}
    )
    chart = write_chart(tmp_path / "app", {"a": deployment_template("app", '"crun"' if states_class else '""')})
    kube.install("app", chart)
    result = cluster.run(MODULE, fallback="patch", force=True, **cluster.release)
    assert ("repaired_until" in result) == states_class
    upgrade = kube.helm("upgrade", "app", chart)
    if not states_class:
        assert not upgrade.returncode and cluster.class_of("deployment/app") == "nvidia"
        replacing = ["--force"] if kube.helm_major == 3 else ["--force-replace", "--server-side=false"]
        kube.install("app", chart, None, *replacing)
        assert cluster.class_of("deployment/app") is None
    elif kube.helm_major == 3:
        assert cluster.class_of("deployment/app") == "crun"
    else:
        assert "conflict" in upgrade.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "killed"])
def test_an_interrupted_run_leaves_no_release_pending(helm_cluster, proxy, tmp_path, number):
    cluster = helm_cluster
    cluster.kube.install("app", write_chart(tmp_path / "app", {"app": APP}))
    before = cluster.contents()
    task = {f"gpuops.runtime.{MODULE}": cluster.release | proxy.options}
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))

    def interrupt(exchange):
        # A terminal sends Ctrl-C to the whole group. The release is pending at this moment.
        os.killpg(play.pid, number)
        # An impatient user presses it twice. The first may have ended the group already.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(play.pid, number)
        return exchange.forward()

    proxy.spoil("PATCH", "/deployments/app", interrupt)
    command = [os.path.join(os.path.dirname(sys.executable), "ansible-playbook"), tmp_path / "play.yml"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    environment = cluster.environment | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=environment, start_new_session=True, **streams) as play:
        assert play.wait() != 0 and not proxy.faults
    until("the upgrade to end", lambda: cluster.kube.release("app")["status"] == "deployed", timeout=20)
    assert differing(before, cluster.contents()) == classes_of("Deployment/app")


def test_helms_errors_show_no_value_and_no_secret(helm_cluster, tmp_path):
    cluster = helm_cluster
    quoted = '.Values.token (.Values.token | b64enc) (lookup "v1" "Secret" .Release.Namespace "login").data.password'
    trap = (
        f'{{{{ if .Values.runtimeClassName }}}}{{{{ fail (printf "no class with %s %s %s" {quoted}) }}}}{{{{ end }}}}'
    )
    chart = write_chart(tmp_path / "app", {"app": APP, "login": TEMPLATES["login"], "trap": trap})
    cluster.kube.install("app", chart, {"token": "hunter2"})
    result = cluster.refuses(
        MODULE, KINDS, "no class with *** *** ***", values_paths=["runtimeClassName"], **cluster.release
    )
    assert "hunter2" not in result.output


@pytest.mark.parametrize("how", ["variable", "option"])
def test_helm_goes_past_the_proxy_where_no_proxy_says_so(helm_cluster, how):
    cluster, dead = helm_cluster, "http://127.0.0.1:1"
    cluster.install_model_server()
    environment = {"HTTPS_PROXY": dead, "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} if how == "variable" else {}
    options = {"proxy": dead, "no_proxy": "127.0.0.1"} if how == "option" else {}
    assert cluster.run(MODULE, environment=environment, **options, **cluster.release).actions == {"app": "upgraded"}


KEYS = [
    ".Values.runtimeClassName",
    "(.Values.pod).sandbox",
    '""',
    'ternary .Values.runtimeClassName "" (default false .Values.accelerate)',
]
EXTRAS = {
    "settings": SCALARS,
    "login": TEMPLATES["login"],
    "seed": TEMPLATES["seed"],
    "web": deployment_template("web", ".Values.runtimeClassName", gpu=False),
    "generated": "{apiVersion: v1, kind: Secret, metadata: {name: generated}, data: {a: {{ randAlpha 9 | b64enc }} }}",
}
EDITS = [
    ("scale", "deployment/app", "--replicas=3"),
    ("set", "env", "deployment/app", "LEVEL=debug"),
    ("set", "env", "deployment/app", "LEVEL-"),
    ("set", "env", "deployment/app", "ADDED=yes"),
    ("set", "image", "deployment/app", "main=lab.test/hotfix:1"),
    ("set", "resources", "deployment/app", "--limits=cpu=2"),
    ("rollout", "restart", "deployment/app"),
    ("label", "deployment/app", "team=vision"),
    ("patch", "configmap/settings", "-p", '{"data": {"last": "edited"}}'),
    ("patch", "configmap/settings", "-p", '{"data": {"added": "by hand"}}'),
    ("patch", "secret/generated", "-p", '{"stringData": {"a": "rotated"}}'),
    ("delete", "secret/login"),
    ("delete", "job/seed"),
]


@pytest.mark.parametrize("major", [3, 4])
def test_over_generated_charts_and_edits_a_repair_changes_the_class_alone_or_nothing(server, tmp_path, major):
    outcomes = set()
    for seed in range(int(os.environ.get("HELM_SEEDS", "8"))):
        chance, cluster = random.Random(f"{major}-{seed}"), Cluster(server, f"t{secrets.token_hex(4)}", major)
        app = APP.replace(".Values.runtimeClassName", chance.choices(KEYS, [4, 4, 1, 1])[0])
        app = app.replace("      labels: {app: app}", ROLLING) if chance.random() < 0.3 else app
        templates = {"app": app, **{name: EXTRAS[name] for name in chance.sample(sorted(EXTRAS), 3)}}
        cluster.kube.install("app", write_chart(tmp_path / f"app{seed}", templates))
        # An edit of an object that this chart lacks just fails.
        edits = [edit for edit in chance.sample(EDITS, chance.randint(0, 3)) if cluster.kube.succeeds(*edit)]
        before, fallback = cluster.contents(), chance.choice(["refuse", "patch"])
        result = cluster.attempt(MODULE, fallback=fallback, binary_path=programs.helm(major), **cluster.release)
        expected = set() if result.get("failed") else classes_of("Deployment/app")
        assert differing(before, cluster.contents()) == expected, (seed, edits, result)
        assert not (result.get("failed") and (fallback == "patch" or result["changed"])), (seed, edits, result)
        outcomes.add("refused" if result.get("failed") else result["objects"][0]["action"])
    assert outcomes == {"refused", "upgraded", "unchanged"}
