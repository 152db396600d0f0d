"""Rules that start from a pod which does not work, and from what the cluster says about it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ..._base.text import counted
from ..._model.commands import Command, Comment, Kubectl
from ..._model.delivery import DeliveryMap
from ..._model.node import Node
from ..._model.remedies import Advice, Stage
from ..._model.signs import CLASS_NOT_FOUND, STALE_NETWORK, Sign
from ..._model.snapshot import Pod, Snapshot, Workload
from ..._model.trouble import Step, Trouble
from ..finding import Finding, Rule, error_if, on_node
from . import driver, handler, toolkit
from .operator import VALIDATION_FAILING, finding_of_part

PLUGIN_FAILING = "device-plugin-failing"
_STAGE_OF_NODE_FAULT = {
    **dict.fromkeys(driver.FINDINGS, Stage.DRIVER),
    **dict.fromkeys(toolkit.FINDINGS, Stage.TOOLKIT),
    **dict.fromkeys(handler.FINDINGS, Stage.RUNTIME),
}
# What differs between pods that fail alike, beside their names.
_IDS = re.compile(r"[0-9a-f]{8}[0-9a-f-]*|kube-api-access-\w+|\d+ min")


class _Case(NamedTuple):
    workload: Workload
    pod: Pod
    trouble: Trouble


def _is_of_the_pod(sign: Sign | None) -> bool:
    """Say whether the message names a cause that no repair of the node can cure."""
    return sign is not None and bool(sign.finding) and sign.finding not in _STAGE_OF_NODE_FAULT


def advice_for(snapshot: Snapshot, sign: Sign) -> Comment:
    return Comment(sign.for_operator if snapshot.operator and sign.for_operator else sign.advice)


def explanation(name: str, trouble: Trouble) -> str:
    return f"{trouble.about(name)} {trouble.sign.meaning if trouble.sign else ''}".rstrip()


def _cases(snapshot: Snapshot) -> Iterator[_Case]:
    for workload in snapshot.all_workloads:
        for pod in (*workload.pods, *workload.failed_pods):
            if pod.trouble and snapshot.matters(workload, pod):
                yield _Case(workload, pod, pod.trouble)


def _links_allow(snapshot: Snapshot, sign: Sign, node: Node) -> bool:
    if sign == STALE_NETWORK:
        return bool(node.rancher) and not (node.host and node.host["containerd"]["template_path"] == "")
    if sign.finding.startswith("operator-") and not snapshot.operator:
        return False
    return not (sign.facts_settle and node.host)


def node_faults(snapshot: Snapshot, _delivery: DeliveryMap) -> Iterator[Finding]:
    """A pod's message can name a fault of its node that the facts do not show, or of a host that was not read."""
    for _, pod, trouble in _cases(snapshot):
        sign, node = trouble.sign, snapshot.nodes_by_name.get(pod.node)
        if sign and node and sign.finding in _STAGE_OF_NODE_FAULT and _links_allow(snapshot, sign, node):
            remedy = Advice(_STAGE_OF_NODE_FAULT[sign.finding], [advice_for(snapshot, sign)])
            finding = on_node(node, sign.finding, f"{sign.meaning} {trouble.about(pod.name)}", remedy)
            yield replace(finding, inferred=True, may_be_stale=True)


def _id_for_part(snapshot: Snapshot, case: _Case, name: str) -> str | None:
    node = snapshot.nodes_by_name.get(case.pod.node)
    offers_none = node is not None and not (node.allocatable or node.dra)
    # That step only waits for the plugin, which has a finding of its own.
    if name == VALIDATION_FAILING and case.trouble.container == "plugin-validation" and offers_none:
        return None
    return name if case.pod.fails or offers_none else None


def _id_for(snapshot: Snapshot, case: _Case) -> str | None:
    workload, pod, trouble = case
    if part := finding_of_part(workload):
        return _id_for_part(snapshot, case, part)
    if workload.plugin:
        # Where a new pod may do better, gpu-not-allocatable tells of it, and restarts it.
        node = snapshot.nodes_by_name.get(pod.node)
        unexplained = pod.fails and (node is None or node.allocatable)
        return PLUGIN_FAILING if _is_of_the_pod(trouble.sign) or unexplained else None
    if not pod.fails or trouble.step is Step.UNSCHEDULED:
        return None
    if trouble.sign and _is_of_the_pod(trouble.sign) and trouble.sign.finding != PLUGIN_FAILING:
        return trouble.sign.finding
    is_own_crash = trouble.step is Step.CRASHING and trouble.sign is None and not workload.is_nvidias
    return "application-crash" if is_own_crash else "pod-cannot-start"


def _lines(snapshot: Snapshot, case: _Case, name: str) -> list[Command]:
    workload, pod, trouble = case
    place = ["--namespace", str(workload.name.namespace), pod.name]
    look = Kubectl(["describe", "pod", *place])
    if trouble.container and trouble.step is not Step.BLOCKED:
        look = Kubectl(["logs", *place, "--container", trouble.container])
    if trouble.sign:
        return [advice_for(snapshot, trouble.sign), look]
    if name != "application-crash":
        return [Comment("No rule knows this message. Read the whole of it:"), look]
    if workload.is_named:
        return [Comment("The end of its log names no fault of the GPU. Read the whole log:"), look]
    option = f"gpu_workload={workload.name.namespace}/{workload.name.name}"
    return [Comment(f"Read its log. With {option}, the diagnosis searches it for faults of the GPU."), look]


def _likeness(name: str, trouble: Trouble) -> Hashable:
    return trouble.step, trouble.sign, _IDS.sub("", trouble.words.replace(name, ""))


def _finding(snapshot: Snapshot, name: str, cases: list[_Case]) -> Finding:
    workload, pod, trouble = cases[0]
    evidence = explanation(pod.name, trouble)
    if name == "application-crash" and trouble.sign is None:
        evidence += " The container starts, and the application itself ends it."
    if len(cases) > 1:
        evidence += f" The same holds for {counted(len(cases) - 1, 'more pod')} of {workload}."
    return Finding(
        name,
        str(workload) if workload.is_nvidias and not workload.plugin else workload.subject,
        evidence,
        Advice(_STAGE_OF_NODE_FAULT.get(name, Stage.ROLLOUTS), _lines(snapshot, cases[0], name)),
        sorted({each.pod.node for each in cases if each.pod.node}),
        workload=workload.name,
        independent=_is_of_the_pod(trouble.sign),
        likeness=_likeness(pod.name, trouble),
        may_be_stale=trouble.step is not Step.REJECTED and not _is_of_the_pod(trouble.sign),
    )


def failing(snapshot: Snapshot, _delivery: DeliveryMap) -> Iterator[Finding]:
    named = [(name, case) for case in _cases(snapshot) if (name := _id_for(snapshot, case))]
    # The validator fails because a pod that it has started does, and only that one says why.
    explained = {case.pod.node for name, case in named if name == VALIDATION_FAILING and case.trouble.sign}
    groups: dict[tuple[str, Hashable], list[_Case]] = {}
    for name, case in named:
        if name != VALIDATION_FAILING or case.trouble.sign or case.pod.node not in explained:
            alike = case.workload.name, _likeness(case.pod.name, case.trouble)
            groups.setdefault((name, alike), []).append(case)
    for (name, _), cases in groups.items():
        yield _finding(snapshot, name, cases)


def refused(snapshot: Snapshot, _delivery: DeliveryMap) -> Iterator[Finding]:
    for workload in snapshot.all_workloads:
        trouble = workload.refusal
        if trouble is None or workload.scaled_to_zero:
            continue
        sign, of_class = trouble.sign, trouble.sign == CLASS_NOT_FOUND
        name = sign.finding if sign and _is_of_the_pod(sign) else "pod-refused"
        is_past = of_class and all(each in snapshot.classes for each in workload.classes if each)
        if workload.is_nvidias and not of_class:
            name = PLUGIN_FAILING if workload.plugin else finding_of_part(workload) or name
        advice = advice_for(snapshot, sign) if sign else Comment("Change what the message objects to.")
        yield Finding(
            name,
            workload.subject,
            explanation(f"A pod of {workload}", trouble),
            Advice(Stage.ROLLOUTS, [advice]),
            severity=error_if(not is_past),
            workload=workload.name,
            independent=not of_class,
        )


RULES = tuple(Rule(check, ["nodes", "workloads"]) for check in (node_faults, failing, refused))
