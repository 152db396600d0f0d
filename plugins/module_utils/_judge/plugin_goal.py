"""Planning for the module device_plugin, which is told the nodes and the class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .._base.errors import Failure
from .._model.delivery import Delivery, DeliveryMap
from .._model.goal import Goal
from .._model.gpu_use import Access
from .._model.node import Node
from .._model.owners import OPERATOR
from .._model.plugin_remedies import InstallPlugin
from .._model.remedies import Advice, Remedy
from .._model.snapshot import Snapshot, Workload
from .._model.workload_remedies import ClassChange, PatchWorkload, UpgradeRelease
from .delivery_goal import why_cdi_fails_on
from .plugin_changes import plan_plugin_changes, with_settings
from .rules.device_plugin import installation, unless_second_allocator
from .setup import as_intended, for_plugin_nodes


@dataclass
class PluginPlan:
    remedies: list[Remedy] = field(default_factory=list)
    # The plugins that stay as they are. The reason is empty for one that needs nothing.
    untouched: list[tuple[Workload, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, remedy: Remedy) -> None:
        if not isinstance(remedy, Advice):
            self.remedies.append(remedy)
        elif remedy.stops_setup:
            raise Failure(remedy.describe())


def _why_skipped(plugin: Workload, runtime_class: str, force: bool) -> str:
    if plugin.owner == OPERATOR:
        return "the GPU Operator manages it"
    if (current := plugin.classes[0]) not in (None, runtime_class) and not force:
        return f"it names the class {current}; set force to replace it"
    return ""


def _needs_class(delivery: DeliveryMap, waiting: Sequence[Node]) -> bool:
    return any(delivery.on(node, Access.PLUGIN) not in (Delivery.CDI, Delivery.NRI) for node in waiting)


def plan_plugin(snapshot: Snapshot, goal: Goal, runtime_class: str, force: bool) -> PluginPlan:
    names, snapshot, plan = goal.nodes, as_intended(snapshot, goal), PluginPlan()
    for node in snapshot.gpu_nodes.values():
        if node.becomes_cdi and (reason := why_cdi_fails_on(node, is_configured=node.name in names)):
            raise Failure(reason)
    waiting = [node for node in snapshot.nodes_offering_no_gpu if node.name in names]
    leaving_cdi = [node for node in snapshot.nodes if node.becomes_cdi is False]
    needs_class = bool(runtime_class) and _needs_class(DeliveryMap(snapshot), [*waiting, *leaving_cdi])
    change = ClassChange(runtime_class, of_plugin=True, listed=True)
    for plugin in snapshot.plugins:
        if not needs_class:
            plan.untouched.append((plugin, ""))
        elif reason := _why_skipped(plugin, runtime_class, force):
            plan.untouched.append((plugin, reason))
        elif plugin.release and plugin.release in snapshot.releases:
            plan.add(unless_second_allocator(snapshot, plugin, UpgradeRelease(change, plugin.release)))
        else:
            plan.add(unless_second_allocator(snapshot, plugin, PatchWorkload(change, plugin.name)))
    if waiting and not snapshot.plugins:
        nodes = tuple(node.name for node in waiting)
        plan.add(with_settings(installation(snapshot, nodes, "" if goal.plugin.cdi else runtime_class), goal.plugin))
    plan.remedies += for_plugin_nodes(snapshot, names)
    installs = any(isinstance(each, InstallPlugin) for each in plan.remedies)
    settings = plan_plugin_changes(snapshot, names, goal.plugin, installs)
    if settings.refusals:
        raise Failure(settings.refusals[0])
    plan.remedies += [each.remedy for each in settings.work]
    plan.notes += settings.notes
    return plan
