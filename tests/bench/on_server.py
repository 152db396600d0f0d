"""The benchmarks that need only an API server."""

import contextlib
import os
import tempfile
from pathlib import Path

from lab import apiserver, crds
from lab.cluster import isolate
from support.clusters import Cluster

from .fleet import Fleet
from .measure import Meter, interleaved

# Multiplies the number of services and pods.
SCALE = int(os.environ.get("BENCH_SCALE", "1"))
DIAGNOSE = {"gpuops.runtime.gpu_diagnosis_info": {}, "register": "it", "failed_when": "not it.healthy"}
SERVICES = {"api_version": crds.LLMKUBE, "kind": "InferenceService", "namespace": "ai"}
PEER_PATCH = (
    {"kubernetes.core.k8s_info": SERVICES, "register": "found"},
    {
        "kubernetes.core.k8s": {
            **SERVICES,
            "state": "patched",
            "merge_type": ["merge"],
            "definition": "{{ patches | from_json }}",
        },
        "vars": {
            "patches": "[{% for it in found.resources %}"
            '{"metadata": {"name": "{{ it.metadata.name }}"}, "spec": {"runtimeClassName": "nvidia"}}'
            "{{ '' if loop.last else ',' }}{% endfor %}]"
        },
    },
)


@contextlib.contextmanager
def _server():
    with tempfile.TemporaryDirectory(prefix="gpuops-") as name, apiserver.running(Path(name)) as server:
        isolate(os.environ, Path(name))
        cluster = Cluster(server, "ai")
        yield cluster, Fleet(cluster), Meter(server.kubeconfig, Path(name))


def _growth(small, large):
    cpu, memory = large.cpu / small.cpu, large.megabytes / small.megabytes
    return f"ten times this takes {cpu:.1f}x the CPU and {memory:.1f}x the memory"


def patch():
    count = 1000 * SCALE
    with _server() as (cluster, fleet, meter):
        cluster.kube.apply(crds.LLMKUBE_MODEL, crds.LLMKUBE_SERVICE)

        def checked(*tasks):
            cost = meter.tasks(*tasks)
            assert {each["spec"].get("runtimeClassName") for each in cluster.kube.items("inferenceservices")} == {
                "nvidia"
            }
            cluster.run("inferenceservice_runtime", state="absent")
            return cost

        def ours():
            return checked({"gpuops.runtime.inferenceservice_runtime": {}})

        fleet.add_services(range(count // 10))
        (small,) = interleaved("Patching a tenth", ours)
        fleet.add_services(range(count // 10, count))
        peer, large = interleaved("Patching", lambda: checked(*PEER_PATCH), ours)
    yield f"Patch {count:,} InferenceServices", peer, large, f"{peer.cpu / large.cpu:.1f}x less CPU"
    yield f"Patch {count // 10:,}", "", small, _growth(small, large)


def diagnose():
    count = 10_000 * SCALE
    listing = {"kubernetes.core.k8s_info": {"kind": "Pod"}}
    with _server() as (_, fleet, meter):
        fleet.add_pods(0, count // 10)
        (small,) = interleaved("Diagnosing a tenth", lambda: meter.tasks(DIAGNOSE))
        fleet.add_pods(count // 10, count)
        peer, large = interleaved("Diagnosing", lambda: meter.tasks(listing), lambda: meter.tasks(DIAGNOSE))
    yield f"Diagnose {count:,} pods and {count // 20:,} nodes", peer, large, f"{peer.cpu / large.cpu:.1f}x less CPU"
    yield f"Diagnose {count // 10:,} and {count // 200:,}", "", small, _growth(small, large)


def releases():
    with _server() as (_, fleet, meter):
        fleet.add_releases(200, 10)
        (cost,) = interleaved("Inspecting releases", lambda: meter.tasks(DIAGNOSE))
    yield "Inspect 200 Helm releases of 10 revisions", "", cost, f"{cost.reads / 200:.2f} reads for each release"
