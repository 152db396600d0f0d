"""The cluster's phases around one host's reboot or upgrade."""

from __future__ import annotations

from dataclasses import asdict
from typing import TypedDict

from .._apply.drain import STAYS_CORDONED, Drain, drain_node, pods_to_evict, uncordon, why_not_drainable
from .._apply.plugin_watch import replace_plugin_pods
from .._apply.probe import probe_failure, probe_nodes
from .._base.errors import Failure
from .._base.text import counted
from .._collect.cluster import require_nodes, require_seen
from .._judge.diagnosis import judge
from .._judge.probes import probe_classes
from .._kube.steps import Execution
from .._model.marks import FOR_REBOOT, FOR_UPGRADE
from .._model.scope import Scope
from .._nodes import wait_until_ready
from .diagnosis import take_snapshot
from .phase_options import PhaseOptions
from .plugin_options import read_probe


class NodeBeforeUpgrade(TypedDict):
    # True where an earlier run stopped halfway through this node.
    is_unfinished: bool
    evicts: str
    # Why it cannot be drained, if so.
    refusal: str


def _drain(options: PhaseOptions) -> Drain:
    given, purpose = options["drain"], FOR_UPGRADE if options["goal"] == "upgrade" else FOR_REBOOT
    return Drain(given["timeout"], given["force"], given["delete_emptydir_data"], purpose, "gpu_drain_")


def plan_upgrade_phase(run: Execution, options: PhaseOptions) -> None:
    snapshot = take_snapshot(run, options, Scope())
    require_seen(snapshot, "nodes", "workloads")
    names = [node.name for node in snapshot.nodes if node.host]
    require_nodes(run.client, snapshot, names)
    if snapshot.operator and snapshot.operator.runs_driver:
        raise Failure("The GPU Operator brings the driver. Change its driver.version instead.")
    unfinished = [node.name for node in snapshot.nodes if node.cordoned_for == FOR_UPGRADE]
    if strangers := [name for name in unfinished if name not in names]:
        raise Failure(f"The upgrade of {strangers[0]} stopped halfway. Finish that first: list its host in this run.")
    nodes = {}
    for name in names:
        pods = pods_to_evict(run.client, name)
        refusal = why_not_drainable(pods, _drain(options))
        nodes[name] = NodeBeforeUpgrade(
            is_unfinished=name in unfinished, evicts=counted(len(pods), "pod"), refusal=refusal
        )
    run.results.update(nodes=nodes, records=[], notes=[], left=[], faults=[])


def drain_phase(run: Execution, options: PhaseOptions) -> None:
    drain_node(run, options["node"], _drain(options))


def resume_phase(run: Execution, options: PhaseOptions) -> None:
    """After an upgrade, a node gets pods again only once a probe has seen its GPU."""
    name, timeout = options["node"], options["plugin_timeout"]
    wait_until_ready(run.client, [name], None, timeout, options["boot_id"])
    if options["goal"] == "upgrade":
        diagnosis = judge(take_snapshot(run, options, Scope()))
        require_seen(diagnosis.snapshot, "nodes", "workloads")
        if replace_plugin_pods(run, name, timeout):
            settings = read_probe(options["probe"])
            verdicts = probe_nodes(run, probe_classes(diagnosis, [name], settings.namespace), settings)
            run.results.update(nodes=list(map(asdict, verdicts)), summary=list(map(str, verdicts)))
            if problem := probe_failure(verdicts):
                raise Failure(problem)
    if not uncordon(run, name):
        run.warnings.append(f"{name} {STAYS_CORDONED}.")
        run.results.setdefault("summary", []).append(run.warnings[-1])
