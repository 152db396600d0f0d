"""The options of the playbooks' private module, which its action makes from the user's variables."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, TypedDict

from .._apply.rounds import Job
from .._helm.storage import Releases
from .._kube.steps import Execution
from .._model.goal import Consent, Goal, HostGoal
from .._model.records import Expiry, WorkRecord
from .._model.remedies import Permission, Stage
from .._model.scope import Scope
from .._model.snapshot import Snapshot, WorkloadName
from .._model.sources import SourcePlace, by_name
from .class_options import (
    CLASSES_OPTION,
    OWNING_RELEASE_OPTION,
    ClassOptions,
    OwningRelease,
    read_classes,
    read_owning_release,
)
from .diagnosis import read_scope, snapshots
from .listing import selected
from .plugin_options import SETTING_OPTIONS, SettingOptions, read_plugin_goal
from .repair_options import SHARED_OPTIONS, SharedOptions, read_limits, read_settings
from .workload_options import TARGETS_OPTION, TargetOptions

GoalName = Literal["diagnose", "repair", "setup", "remove", "verify", "upgrade", "driver"]
_NAMES = {"type": "list", "elements": "str", "default": []}
PHASE_OPTIONS = {
    **SHARED_OPTIONS,
    **SETTING_OPTIONS,
    "excluded_namespaces": {"type": "list", "elements": "str"},
    "phase": {"type": "str", "required": True},
    "goal": {"type": "str", "required": True},
    "goal_nodes": _NAMES,
    "scope_namespaces": _NAMES,
    "host_goals": {"type": "dict", "default": {}},
    "granted": _NAMES,
    "absent": _NAMES,
    "classes": {**CLASSES_OPTION, "default": []},
    "class_owner": OWNING_RELEASE_OPTION,
    "targets": {**TARGETS_OPTION, "default": []},
    "discover": {"type": "bool", "default": False},
    "workload_class": {"type": "str"},
    "plugin_timeout": {"type": "int", "default": 300},
    "plugin_binary_path": {"type": "path"},
    "node": {"type": "str"},
    "boot_id": {"type": "str"},
    "drain": {
        "type": "dict",
        "options": {"timeout": {"type": "int"}, "force": {"type": "bool"}, "delete_emptydir_data": {"type": "bool"}},
    },
    "sources": {"type": "list", "elements": "dict", "default": []},
    "borrowed": {"type": "bool", "default": False},
    "records": {"type": "list", "elements": "dict", "default": []},
    "probe_classes": {"type": "dict", "default": {}},
    "failed_probes": {"type": "dict", "default": {}},
    "expiries": {"type": "list", "elements": "dict"},
}


class HostGoalOptions(TypedDict):
    """A HostGoal, with names for its stages and permissions."""

    check_driver: bool
    install_toolkit: bool
    wants_handler: bool
    nvidia_as_default: bool
    restores_default: bool
    absent: list[str]
    granted: list[str]
    finished: str


class DrainOptions(TypedDict):
    timeout: int
    force: bool
    delete_emptydir_data: bool


class GoalOptions(SettingOptions):
    excluded_namespaces: list[str] | None
    goal: GoalName
    goal_nodes: list[str]
    host_goals: dict[str, HostGoalOptions]
    granted: list[str]
    absent: list[str]
    classes: list[ClassOptions]
    class_owner: OwningRelease | None
    targets: list[TargetOptions]
    discover: bool
    workload_class: str | None
    plugin_timeout: int
    plugin_binary_path: str | None
    borrowed: bool


class PhaseOptions(SharedOptions, GoalOptions):
    phase: Literal["plan", "apply", "probe", "close", "plan_upgrade", "drain", "resume"]
    # The node whose turn it is, and its new boot id if it has rebooted.
    node: str
    boot_id: str | None
    drain: DrainOptions
    scope_namespaces: list[str]
    sources: list[SourcePlace]
    # What the earlier phases did, and which nodes they want proved.
    records: list[WorkRecord]
    probe_classes: dict[str, str | None]
    failed_probes: dict[str, str]
    expiries: list[Expiry] | None


def _host_goal(options: HostGoalOptions) -> HostGoal:
    return HostGoal(
        check_driver=options["check_driver"],
        install_toolkit=options["install_toolkit"],
        wants_handler=options["wants_handler"],
        # Once the host has had its turn, its facts tell.
        nvidia_as_default=options["nvidia_as_default"] and not options["finished"],
        restores_default=options["restores_default"] and not options["finished"],
        absent=[Stage[name] for name in options["absent"]],
        granted=[Permission[name] for name in options["granted"]],
        finished=options["finished"],
    )


def scope_of(options: PhaseOptions) -> Scope:
    return read_scope(options["workload"], options["scope_namespaces"])


def with_sources(snapshot: Snapshot, options: PhaseOptions) -> Snapshot:
    return replace(snapshot, sources=by_name(options["sources"]))


def read_job(run: Execution, options: PhaseOptions) -> Job:
    hosts = {name: _host_goal(each) for name, each in options["host_goals"].items()}
    consent = Consent([Permission[name] for name in options["granted"]], hosts)
    settings = replace(
        read_settings(options, consent, strict=options["goal"] != "repair"),
        plugin_timeout=options["plugin_timeout"],
        plugin_helm_binary=options["plugin_binary_path"],
    )
    if options["goal"] == "repair":
        located = (with_sources(each, options) for each in snapshots(run, options, scope_of(options)))
        return Job(located, settings, read_limits(options))
    absent, plugin_release = [Stage[name] for name in options["absent"]], settings.installation.release
    workloads: dict[WorkloadName, bool] = {}
    if options["goal"] == "setup" and Stage.WORKLOADS not in absent:
        for target in options["targets"]:
            for name, named in selected(run.client, target, settings.table).items():
                workloads[name] = named or workloads.get(name, False)
    goal = Goal(
        nodes=options["goal_nodes"],
        hosts=hosts,
        absent=absent,
        classes=read_classes(options["classes"]),
        class_owner=read_owning_release(options["class_owner"]),
        releases=list(settings.releases),
        workloads=workloads,
        discover=options["discover"],
        plugin=read_plugin_goal(settings.installation, options),
        delivery=None if Stage.PLUGIN in absent else options["delivery"],
        excluded_namespaces=options["excluded_namespaces"],
        workload_class=options["workload_class"],
    )
    # A release may have the class although none of its workloads shows it.
    also = [plugin_release, *Releases(run.client).marked()] if absent else []
    return Job(snapshots(run, options, scope_of(options), also), settings, read_limits(options), goal)
