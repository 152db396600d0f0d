"""What logs say of the pods that do not work. Of pods that fail alike, only a few are read."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from .._base.errors import Failure
from .._base.redaction import quotable
from .._base.tree import Json
from .._kube.client import Client
from .._kube.transport import ApiError
from .._model.objects import PODS
from .._model.pods import private_values
from .._model.signs import Sign, recognise
from .._model.snapshot import Pod, Snapshot, Unseen, Workload
from .._model.trouble import Step, Trouble

_SAMPLES = 3
_MOST_LOG_FAILURES = 2
_LONGEST_LINE = 2000
_COMPLAINT = re.compile(r"error|fail|fatal|panic|exception|unable|cannot|could not|not found", re.IGNORECASE)
_EXCEPTION = re.compile(r"(?m)^(?:[a-z_.]+\.)?((?:[A-Z][a-z]+)+(?:Error|Exception))(?=:|$)")
_MARK = re.compile(r"^[EF]\d{4} |\b(error|fatal)\b", re.IGNORECASE)


class _Reading(NamedTuple):
    pod: str
    line: str
    sign: Sign | None


def _of_application(lines: Sequence[str]) -> tuple[Sign | None, str]:
    """An application may log anything. So only the words that a rule knows are quoted, or the name of an exception."""
    sign, line = recognise(lines)
    found = re.search(sign.pattern, line, re.IGNORECASE) if sign else None
    return sign, found[0] if found else next(reversed(_EXCEPTION.findall("\n".join(lines))), "")


def _of_nvidias_program(lines: Sequence[str]) -> tuple[Sign | None, str]:
    lines = [line for line in lines if line.strip()]
    sign, line = recognise(lines, of_nvidia=True)
    if sign:
        return sign, line
    complaints = [line for line in lines if _COMPLAINT.search(line) or _MARK.search(line)]
    if marked := [index for index, line in enumerate(complaints) if _MARK.search(line)]:
        # The reason is often on a line of its own, after the error.
        return None, " ".join(complaints[marked[-1] : marked[-1] + 2])
    return None, next(reversed(complaints or lines), "")


def telling_line(lines: Sequence[str], pod: Json) -> str:
    """Return the line of the log of an NVIDIA program that best says what is wrong, fit to be quoted."""
    return quotable(_of_nvidias_program([line[:_LONGEST_LINE] for line in lines])[1], private=private_values(pod))


class _LogReader:
    def __init__(self, client: Client, snapshot: Snapshot) -> None:
        self.failures: list[Failure] = []
        self._client = client
        self._snapshot = snapshot
        self._offering_none = {node.name for node in snapshot.nodes_offering_no_gpu}

    def _read(self, workload: Workload, pod: Pod, trouble: Trouble) -> _Reading | None:
        ref = PODS.ref(pod.name, workload.name.namespace)
        lines: list[str] = []
        for previous in (False, True) if trouble.restarted else (False,):
            if len(self.failures) >= _MOST_LOG_FAILURES or (lines and recognise(lines, workload.is_nvidias)[0]):
                break
            try:
                lines = [
                    *(line[:_LONGEST_LINE] for line in self._client.log_tail(ref, trouble.container, previous)),
                    *lines,
                ]
            except Failure as error:
                # These two say only that the container has no such log, or is gone.
                if not (isinstance(error, ApiError) and error.code in (400, 404)):
                    self.failures.append(error)
        sign, line = _of_nvidias_program(lines) if workload.is_nvidias else _of_application(lines)
        return _Reading(pod.name, quotable(line, private=trouble.private), sign) if line else None

    def _troubles_with_a_log(self, workload: Workload) -> Iterator[tuple[Pod, Trouble]]:
        for pod in (*workload.pods, *workload.failed_pods):
            in_vain = pod.node in self._offering_none and workload.is_nvidias
            if workload.plugin and in_vain and pod.ready:
                yield pod, Trouble(Step.IDLE, workload.plugin.container)
            elif pod.trouble and pod.trouble.container and self._snapshot.matters(workload, pod):
                waits_in_vain = in_vain and pod.trouble.step is Step.WAITING
                if waits_in_vain or pod.trouble.step is Step.CRASHING:
                    yield pod, pod.trouble

    def with_logs(self, workload: Workload) -> Workload:
        alike: dict[Hashable, list[tuple[Pod, Trouble]]] = {}
        for pod, trouble in self._troubles_with_a_log(workload):
            alike.setdefault((trouble.step, trouble.container, trouble.words), []).append((pod, trouble))
        told = {}
        for group in alike.values():
            samples = (self._read(workload, pod, trouble) for pod, trouble in group[:_SAMPLES])
            readings = {each.pod: each for each in samples if each}
            agreed = next(iter(readings.values())) if len({each.sign for each in readings.values()}) == 1 else None
            for pod, trouble in group:
                if reading := readings.get(pod.name, agreed):
                    logged = replace(trouble, sign=reading.sign or trouble.sign, log=reading.line, log_of=reading.pod)
                    told[pod.name] = replace(pod, trouble=logged)
        return replace(
            workload,
            pods=[told.get(pod.name, pod) for pod in workload.pods],
            failed_pods=[told.get(pod.name, pod) for pod in workload.failed_pods],
        )


def with_logs(client: Client, snapshot: Snapshot) -> Snapshot:
    """Read the logs of NVIDIA's own containers, and of the workload that the user named."""
    reader = _LogReader(client, snapshot)
    plugins, workloads = (
        [reader.with_logs(each) if each.is_nvidias or each.is_named else each for each in group]
        for group in (snapshot.plugins, snapshot.workloads)
    )
    unseen = [Unseen("logs", str(error), failed=False) for error in reader.failures[:1]]
    return replace(snapshot, plugins=plugins, workloads=workloads, unseen=[*snapshot.unseen, *unseen])
