"""What the phases of a playbook hand on, in the variables that their tasks register."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from ...module_utils._base.tree import Json
from ...module_utils._entry.phase_options import HostGoalOptions
from ...module_utils._model.host_facts import HostFacts
from ...module_utils._model.records import Expiry, WorkRecord
from .._native import native

_ORDER = {
    "": (["driver"], ["toolkit"], ["reboot", "runtime", "devices"]),
    "remove": (["runtime", "devices"], ["toolkit"]),
    "upgrade": (["drain", "driver", "toolkit", "reboot", "devices", "resume"],),
}


class HostState(TypedDict):
    """Each phase on a host returns this, as _gpu_repair_host.state."""

    # None if the host was not read, and then why.
    facts: HostFacts | None
    problem: str
    goal: HostGoalOptions | None
    # By phase.
    records: dict[str, WorkRecord]
    notes: list[str]
    # Whether its turn begins with a drain, whether an earlier upgrade left it halfway, and its boot id after a reboot.
    drains: NotRequired[bool]
    is_unfinished: NotRequired[bool]
    boot_id: NotRequired[str]
    expiries: NotRequired[list[Expiry]]


class HostWishes(TypedDict):
    """The variables of one host that the cluster's phases need, as _gpu_repair_host.wishes."""

    sharing: Json | None
    delivery: str | None


def host_wishes(task_vars: Json, names: list[str]) -> dict[str, HostWishes]:
    results = {name: task_vars["hostvars"][name].get("_gpu_repair_host", {}) for name in names}
    return {name: native(result["wishes"]) for name, result in results.items() if "wishes" in result}


def host_state(variables: Json) -> HostState | None:
    state: HostState | None = (
        native(variables["_gpu_repair_host"].get("state")) if "_gpu_repair_host" in variables else None
    )
    return state


def host_states(task_vars: Json, names: list[str]) -> dict[str, HostState]:
    states = {name: host_state(task_vars["hostvars"][name]) for name in names}
    return {name: state for name, state in states.items() if state}


def host_records(states: dict[str, HostState], goal: str = "") -> list[WorkRecord]:
    """Return the hosts' work in the order in which it runs. Within a group of phases, one host follows another."""
    groups = _ORDER.get(goal, _ORDER[""])
    ordered = ((state["records"], phase) for group in groups for state in states.values() for phase in group)
    return [records[phase] for records, phase in ordered if phase in records]


def registered(task_vars: Json, name: str) -> Json:
    """Return the result of an earlier phase. It is empty for one that the tags left out."""
    result: Json = native(task_vars.get(name, {}))
    return result
