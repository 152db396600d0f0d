"""The diagnosis, repair, discovery and setup give the same answer, however GPUs reach pods."""

import re
from dataclasses import dataclass, field

import pytest

from lab import crds
from lab.kube import CHARTS, pod_spec, runtime_class, thing, workload
from support.proxy import proxy_for
from support.running import run_playbook
from support.scenes import (
    CASES,
    CRASHING,
    deployment,
    dra_slice,
    gpu_node,
    host_facts,
    owned,
    plugin,
    read_case,
    with_variables,
)

CLASS = runtime_class("nvidia")
REQUESTS = pod_spec()
BY_VARIABLE = with_variables(pod_spec(None), NVIDIA_VISIBLE_DEVICES="all")
BY_CDI = plugin(runtime_class=None, mounts=["/driver-root"], DEVICE_LIST_STRATEGY="cdi-cri")
BOTH = ("gpu-1", "gpu-2")
WITHHELD = {"nvidia.com/gpu.deploy.device-plugin": "false"}
CHART = CHARTS / "nvidia-device-plugin"
NOTEBOOK = thing("kubeflow.org/v1", "Notebook", "lab", {"template": {"spec": REQUESTS}})
WORKFLOW = thing("example.org/v1", "Workflow", "nightly", {})


@dataclass
class Case:
    objects: list
    hosts: dict
    # The errors that are root causes.
    errors: set = field(default_factory=set)
    # The objects that get a class, and which.
    patched: dict = field(default_factory=dict)
    # The variable that the patch waits for.
    waits_for: str = ""


def lacks(subject, runtime_class="nvidia"):
    return {"errors": {("workload-without-runtime", subject)}, "patched": {subject: runtime_class}}


def generated_by(owner, objects):
    top, *below = objects
    return [crds.crd(owner["apiVersion"], owner["kind"]), owner, owned(top, owner), *below]


AGREEMENTS = {
    "cdi-cri needs no class and no handler": Case(
        [gpu_node(handlers=["runc"]), *BY_CDI, *deployment("llm", REQUESTS)], host_facts(nvidia=None)
    ),
    "cdi-cri does not serve a pod that has only the variable": Case(
        [gpu_node(), CLASS, *BY_CDI, *deployment("llm", REQUESTS), *deployment("exporter", BY_VARIABLE)],
        host_facts(),
        **lacks("Deployment ai/exporter"),
    ),
    "pods get the class at admission": Case(
        [gpu_node(), CLASS, *plugin(), *deployment("llm", REQUESTS, admitted={"runtimeClassName": "nvidia"})],
        host_facts(),
    ),
    "NVIDIA's runtime is the default everywhere": Case(
        [*map(gpu_node, BOTH), *plugin(BOTH, None), *deployment("llm", REQUESTS, BOTH)],
        host_facts(default="nvidia") | host_facts("gpu-2", default="nvidia"),
    ),
    "NVIDIA's runtime is the default on one node of two": Case(
        [
            *(gpu_node(), gpu_node("gpu-2", gpus=0), CLASS),
            *plugin(["gpu-1"], None),
            plugin(["gpu-2"], None, CRASHING)[1],
            *deployment("llm", REQUESTS),
            *deployment("exporter", BY_VARIABLE, ["gpu-2"]),
        ],
        host_facts(default="nvidia") | host_facts("gpu-2"),
        {
            ("device-plugin-without-runtime", "DaemonSet ai/plugin"),
            ("workload-without-runtime", "Deployment ai/exporter"),
        },
        {"DaemonSet ai/plugin": "nvidia", "Deployment ai/exporter": "nvidia"},
    ),
    "a workload names crun": Case(
        [
            *(gpu_node(handlers=["runc", "crun", "nvidia"]), CLASS, runtime_class("crun"), *plugin()),
            *deployment("llm", pod_spec(runtimeClassName="crun")),
        ],
        host_facts(),
        {("workload-without-runtime", "Deployment ai/llm")},
        waits_for="gpu_workloads_force",
    ),
    "the top owner is a known kind": Case(
        [gpu_node(), CLASS, *plugin(), *generated_by(NOTEBOOK, deployment("lab", REQUESTS))],
        host_facts(),
        {("workload-without-runtime", "Notebook ai/lab")},
        waits_for="gpu_workloads_unblock_rollout",
    ),
    "the top owner is an unknown kind": Case(
        [gpu_node(), CLASS, *plugin(), *generated_by(WORKFLOW, deployment("step", REQUESTS))],
        host_facts(),
        {("workload-without-runtime", "Workflow nightly")},
    ),
    "the handler is called gpu": Case(
        [gpu_node(handlers=["runc", "gpu"]), runtime_class("nvidia", "gpu"), *plugin(), *deployment("llm", REQUESTS)],
        host_facts(nvidia="gpu"),
        **lacks("Deployment ai/llm"),
    ),
    "the handler and its class are called gpu": Case(
        [
            *(gpu_node(handlers=["runc", "gpu"]), runtime_class("gpu"), *plugin(runtime_class="gpu")),
            *deployment("llm", REQUESTS),
        ],
        host_facts(nvidia="gpu"),
        **lacks("Deployment ai/llm", "gpu"),
    ),
    "a label keeps the plugin off the node": Case(
        [gpu_node(gpus=0, handlers=["runc"], labels=WITHHELD), gpu_node("gpu-2"), CLASS, *plugin(["gpu-2"])],
        host_facts(nvidia=None) | host_facts("gpu-2"),
    ),
    "the node serves its GPUs through DRA": Case(
        [gpu_node(gpus=0, handlers=["runc"]), dra_slice("gpu-1")], host_facts(nvidia=None)
    ),
    "the operator's CDI mode does not serve a pod that has only the variable": Case(
        [
            *(gpu_node(), CLASS, crds.CLUSTER_POLICY),
            thing("nvidia.com/v1", "ClusterPolicy", "policy", {"cdi": {"enabled": True}}),
            *plugin(DEVICE_LIST_STRATEGY="cdi-annotations,cdi-cri"),
            *deployment("llm", REQUESTS),
            *deployment("exporter", BY_VARIABLE),
        ],
        host_facts(),
        **lacks("Deployment ai/exporter"),
    ),
    "the chart's MPS daemon has no node": Case(
        [
            *(gpu_node(), CLASS, *plugin()),
            workload("DaemonSet", "mps", BY_VARIABLE | {"nodeSelector": {"nvidia.com/mps.capable": "true"}}),
        ],
        host_facts(),
    ),
}


def patches_in(text):
    return dict(re.findall(r"Give (\w+ [\w/-]+) the class (\w+)", text))


def plan_of_setup(cluster, *variables):
    extra = (
        word for each in ("gpu_cluster_only=true", "gpu_workloads_discover=true", *variables) for word in ("-e", each)
    )
    output = run_playbook("setup", None, "--check", *extra, environment=cluster.environment)
    return " ".join(output.partition("Plan: ")[2].partition("TASK [")[0].split())


@pytest.mark.parametrize("case", AGREEMENTS.values(), ids=AGREEMENTS)
def test_every_command_agrees(scene, case):
    scene.add(*case.objects)
    cluster = scene.cluster
    for hosts in ({}, case.hosts):
        findings = cluster.run("gpu_diagnosis_info", hosts=hosts)["findings"]
        roots = [each for each in findings if not each["caused_by"]]
        assert {(each["id"], each["subject"]) for each in roots} == case.errors
        assert all(each["remedy"]["automatic"] == bool(case.patched) for each in roots)
        assert all((each["remedy"]["variable"] or "") == case.waits_for for each in roots)

        plan = [
            each for each in cluster.run("gpu_repair", hosts=hosts, check=True)["plan"] if each["stage"] != "rollouts"
        ]
        assert patches_in(str(plan)) == case.patched and len(plan) == len(case.patched)

        found = cluster.run("gpu_workload_info", discover=True, host_facts=list(hosts.values()))
        workloads = {name.partition("/")[2] for name in case.patched} - {"plugin"}
        assert {each["name"] for each in found["targets"]} == workloads

    plan = plan_of_setup(cluster)
    assert patches_in(plan) == case.patched and "Install" not in plan and "Provide" not in plan, plan
    assert case.waits_for in plan


@pytest.mark.parametrize("barred", [[gpu_node(gpus=0, labels=WITHHELD)], [gpu_node(gpus=0), dra_slice("gpu-1")]])
def test_no_node_gets_a_second_allocator(scene, barred):
    scene.add(*barred, gpu_node("gpu-2", gpus=0), CLASS)
    cluster = scene.cluster
    plan = plan_of_setup(cluster, f"gpu_device_plugin_chart_ref={CHART}", '{"gpu_device_plugin_nodes": [gpu-1, gpu-2]}')
    assert "Install NVIDIA's device plugin for gpu-2 " in plan and "gpu-1 gets no device plugin" in plan

    cluster.run("gpu_repair", wait=False, device_plugin={"chart_ref": str(CHART), "release_namespace": "ai"})
    affinity = cluster.kube.get("daemonset/nvidia-device-plugin")["spec"]["template"]["spec"]["affinity"]
    terms = affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    not_there = {"key": "metadata.name", "operator": "NotIn", "values": ["gpu-1"]}
    assert terms and all(not_there in term["matchFields"] for term in terms)


def test_a_plugin_that_would_start_to_work_beside_dra_is_not_repaired(scene):
    scene.add(gpu_node(gpus=0), dra_slice("gpu-1"), gpu_node("gpu-2", gpus=0), CLASS, *plugin(BOTH, None, CRASHING))
    scene.cluster.refuses("gpu_repair", "daemonsets,pods", "it serves its GPUs through DRA")
    scene.cluster.refuses("device_plugin", "daemonsets,pods", "it serves its GPUs through DRA", nodes=["gpu-2"])


@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.glob("healthy-*.yaml")))
def test_a_healthy_cluster_is_not_written_to(scene, name):
    case = read_case(name)
    scene.add(*case["objects"])
    with proxy_for(scene.cluster.server) as proxy:
        for hosts in ({}, case.get("host_facts", {})):
            result = scene.cluster.run("gpu_repair", hosts=hosts, **proxy.options)
            assert (result["healthy"], result["changed"], result["plan"]) == (True, False, [])
            # Without a GPU node, the plugin's want of pods is worth a warning.
            assert [each for each in result["findings"] if each["nodes"] or each["link"] != "device_plugin"] == []
        assert {request.split()[0] for request in proxy.requests} == {"GET"}
