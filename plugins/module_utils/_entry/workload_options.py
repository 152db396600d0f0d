"""The options that select workloads and say what to do with them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, TypedDict

from .._base.errors import Failure
from .._base.tree import Json
from .._model.kinds import KINDS, Kind, kinds_named
from .._workloads.follow import Waiting
from .._workloads.plan import Intent
from .._workloads.targets import Selection

STATE_OPTIONS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "force": {"type": "bool", "default": False},
}
RUNTIME_CLASS_OPTION = {"type": "str", "default": "nvidia"}
HOST_FACTS_OPTION = {"type": "list", "elements": "dict", "default": []}
INTENT_OPTIONS = {"runtime_class": RUNTIME_CLASS_OPTION, **STATE_OPTIONS}
WAIT_OPTIONS = {
    "wait": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 300},
    "unblock_rollout": {"type": "bool", "default": False},
}
SELECTION_OPTIONS = {
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "label_selectors": {"type": "list", "elements": "str"},
    "where": {"type": "str"},
}
KINDS_OPTION = {"type": "list", "elements": "str"}
TARGET_OPTIONS = {"kinds": {**KINDS_OPTION, "aliases": ["kind"]}, **SELECTION_OPTIONS}
TARGETS_OPTION = {"type": "list", "elements": "dict", "options": TARGET_OPTIONS}
EXTRA_KINDS_OPTION = {
    "type": "list",
    "elements": "dict",
    "default": [],
    "options": {
        "group": {"type": "str", "required": True},
        "kind": {"type": "str", "required": True},
        "pod_specs": {"type": "list", "elements": "str", "required": True},
        "pod_labels": {"type": "dict"},
    },
}


class StateOptions(TypedDict):
    state: Literal["present", "absent"]
    force: bool


class IntentOptions(StateOptions):
    runtime_class: str


class WaitOptions(TypedDict):
    wait: bool
    wait_timeout: int
    unblock_rollout: bool


class SelectionOptions(TypedDict):
    name: str | None
    namespace: str | None
    label_selectors: list[str] | None
    where: str | None


class TargetOptions(SelectionOptions):
    kinds: list[str] | None


class ExtraKind(TypedDict):
    group: str
    kind: str
    pod_specs: list[str]
    pod_labels: Json | None


def read_intent(options: IntentOptions) -> Intent:
    if not options["runtime_class"]:
        raise Failure("runtime_class cannot be empty. To take the class off, set state to absent.")
    return Intent(options["runtime_class"], options["state"] == "present", options["force"])


def read_waiting(options: WaitOptions) -> Waiting:
    return Waiting(options["wait"], options["wait_timeout"], options["unblock_rollout"])


def read_kinds(extra_kinds: Sequence[ExtraKind]) -> list[Kind]:
    """Return the known kinds together with the user's own."""
    table = {str(kind): kind for kind in KINDS}
    for row in extra_kinds:
        labels = {key: str(value) for key, value in (row.get("pod_labels") or {}).items()}
        kind = Kind(row["group"], row["kind"], row["pod_specs"], labels)
        table[str(kind)] = kind
    return list(table.values())


def require_filled(what: str, entries: Iterable[str | None]) -> None:
    """An empty entry, as from a variable that is not set, must not stand for everything."""
    if not all(each and each.strip() for each in entries):
        raise Failure(f"{what} have an empty entry. Give it a value, or take it out.")


def read_selection(kinds: Sequence[Kind] | None, options: SelectionOptions) -> Selection:
    # An empty variable must not widen the task to the whole cluster.
    for key in ("name", "namespace", "where"):
        if options[key] == "":
            raise Failure(f"{key} is empty. Give it a value, or leave it out to match everything.")
    require_filled("label_selectors", options["label_selectors"] or ())
    if kinds is not None and not kinds:
        raise Failure("kinds is empty. Name some, or leave it out to match every kind.")
    return Selection(kinds, options["name"], options["namespace"], options["label_selectors"] or (), options["where"])


def read_target(options: TargetOptions, table: Sequence[Kind]) -> Selection:
    kinds = None if options["kinds"] is None else kinds_named(options["kinds"], table)
    return read_selection(kinds, options)
