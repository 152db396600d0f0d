"""The record of a run, as results and later phases of a playbook get it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from .remedies import Remedy

Status = Literal["planned", "done", "unchanged", "refused", "failed"]


class WorkRecord(TypedDict):
    action: str
    stage: str
    risk: str
    description: str
    # The ids of the findings that it answers.
    findings: list[str]
    nodes: list[str]
    status: Status
    # One line for each thing that changes.
    changes: list[str]
    # Why it was refused, why it failed, or what it left alone.
    reason: str


class LeftRecord(TypedDict):
    id: str
    subject: str
    reason: str
    # False where the run was not meant to repair it.
    fails_run: bool


class Expiry(TypedDict):
    """A change that its owner's next ordinary step undoes."""

    # Completes "Repaired until ...".
    until: str
    # Completes "To make it last, ...".
    edit: str


def warning_of(expiry: Expiry) -> str:
    return f"This change holds only until {expiry['until']}. To make it last, {expiry['edit']}."


def work_record(remedy: Remedy, findings: Iterable[str], nodes: Sequence[str]) -> WorkRecord:
    return WorkRecord(
        action=remedy.action,
        stage=remedy.stage.name.lower(),
        risk=remedy.risk.value,
        description=remedy.describe(),
        findings=list(dict.fromkeys(findings)),
        nodes=list(nodes),
        status="planned",
        changes=[],
        reason="",
    )


def went_wrong(record: WorkRecord) -> bool:
    return record["status"] in ("refused", "failed")
