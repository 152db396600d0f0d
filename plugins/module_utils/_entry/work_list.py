"""The results of gpu_workload_info: what the judge finds, as options for the modules that repair."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from .._base.tree import Json
from .._collect.cluster import collect, require_seen
from .._collect.hosts import collect_listed_hosts
from .._helm.storage import Releases
from .._judge.listed import sort_listed
from .._judge.removal import undo_workloads
from .._judge.routing import route
from .._kube.client import Client
from .._model.commands import Comment
from .._model.delivery import DeliveryMap
from .._model.gpu_use import Access
from .._model.owners import ReleaseName
from .._model.remedies import Permission, Remedy
from .._model.snapshot import Snapshot, Workload, WorkloadName
from .._model.workload_remedies import PatchWorkload, UpgradeRelease
from .listing import selected
from .release_options import RELEASE_OPTIONS, ReleaseOptions
from .workload_options import TARGET_OPTIONS, ExtraKind, TargetOptions, read_kinds


class Options(TypedDict):
    releases: list[ReleaseOptions]
    targets: list[TargetOptions]
    discover: bool
    unblock_rollout: bool
    extra_kinds: list[ExtraKind]
    host_facts: list[Json]
    runtime_class: str
    state: Literal["present", "absent"]


def _given(options: Mapping[str, object], keys: Iterable[str]) -> Json:
    return {key: options[key] for key in keys if options[key] is not None}


def _as_target(name: WorkloadName) -> Json:
    return {"kinds": [name.kind], "name": name.name, "namespace": name.namespace}


class _WorkList:
    def __init__(self, options: Options) -> None:
        self.hints = {
            ReleaseName(each["release_namespace"], each["release_name"]): _given(each, RELEASE_OPTIONS)
            for each in options["releases"]
        }
        self._may_interrupt = options["unblock_rollout"]
        self.releases: dict[ReleaseName, Json] = {}
        self.targets: list[Json] = []
        self.summary: list[str] = []

    def add_release(self, release: ReleaseName) -> None:
        plain = {"release_name": release.name, "release_namespace": release.namespace}
        self.releases[release] = self.hints.get(release, plain)

    def add(self, remedy: Remedy) -> None:
        if isinstance(remedy, UpgradeRelease):
            self.add_release(remedy.release)
        elif isinstance(remedy, PatchWorkload):
            self.targets.append(_as_target(remedy.workload))

    def add_lacking(self, workload: Workload, remedy: Remedy, discover: bool) -> None:
        by_hand = " ".join(each.text for each in remedy.commands() if isinstance(each, Comment))
        if by_hand or set(remedy.permissions) - {Permission.UNBLOCK_ROLLOUT} or workload.gpu_is_hidden:
            self.summary.append(f"{workload} lacks the class. {by_hand or 'Give it to workload_runtime with force.'}")
        elif isinstance(remedy, UpgradeRelease) and remedy.change.impact.spared:
            self.summary.append(f"{workload} lacks the class, which others of its release must not get. Run repair.")
        elif remedy.permission and not self._may_interrupt:
            self.summary.append(
                f"{workload} lacks the class, and stops serving to get it. List it, or set unblock_rollout."
            )
        elif discover:
            self.add(remedy)
        else:
            self.summary.append(f"{workload.subject} lacks the class. List it, or turn on discovery.")


def _add_present(work: _WorkList, client: Client, snapshot: Snapshot, delivery: DeliveryMap, options: Options) -> None:
    listed = sort_listed(snapshot, delivery, work.hints, ())
    work.summary += listed.notes
    for release in listed.releases:
        work.add_release(release)
    covered: set[WorkloadName] = set()
    for target in options["targets"]:
        names = selected(client, target, read_kinds(options["extra_kinds"]))
        listed = sort_listed(snapshot, delivery, (), names)
        covered.update(names)
        work.summary += listed.notes
        work.targets += map(_as_target, listed.workloads) if listed.notes else [_given(target, TARGET_OPTIONS)]
    for workload in delivery.lacking_class:
        if (
            workload.name not in covered
            and workload.release not in work.hints
            and not delivery.templates_have_class(workload)
        ):
            work.add_lacking(workload, route(snapshot, delivery, workload), options["discover"])


def work_list(client: Client, options: Options) -> Json:
    hosts = collect_listed_hosts(options["host_facts"], options["runtime_class"])
    marked = Releases(client).marked() if options["state"] == "absent" else []
    snapshot = collect(client, hosts, read_kinds(options["extra_kinds"]), marked)
    require_seen(snapshot, "nodes", "classes", "workloads")
    delivery, work = DeliveryMap(snapshot), _WorkList(options)
    if options["state"] == "absent":
        require_seen(snapshot, "releases")
        for remedy in undo_workloads(snapshot, options["runtime_class"]):
            work.add(remedy)
    else:
        _add_present(work, client, snapshot, delivery, options)
    wanted = options["state"] == "present" and bool(work.releases or work.targets)
    needed = wanted or delivery.class_helps(Access.REQUEST) or bool(delivery.lacking_class)
    if not needed and options["state"] == "present":
        work.summary = [
            f"No workload is changed. Pods need no class, because {delivery.why_class_is_needless(Access.REQUEST)}."
        ]
    summary = list(dict.fromkeys(work.summary))
    return {
        "class_needed": needed,
        "releases": list(work.releases.values()),
        "targets": work.targets,
        "summary": summary,
    }
