"""Waiting until a device plugin whose settings have changed offers what it should on each node."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from .._base.errors import Failure
from .._base.polling import ticks
from .._base.tree import Json, dig
from .._collect.logs import telling_line
from .._collect.plugin_settings import plugin_settings
from .._kube.events import why_not_ready
from .._kube.steps import Execution, Step
from .._model.objects import NODES, PODS, UNFINISHED, Ref, controller_of, is_ready, is_terminating, selector_text
from .._model.pods import allocatable_gpus, crashes
from .._model.sharing import RENAMED, PluginConfig
from .._model.snapshot import PluginSettings
from .plugin_wait import plugins_on

# The kubelet reports a node's resources every 10 s, so until then they may be those of the plugin's last pod.
_REPORT_SECONDS = 12
_HOPELESS_CRASHES = 2
# A rollout that has not touched any of the nodes for this long waits for something else.
_STALL_SECONDS = 10


@dataclass(frozen=True)
class Expected:
    """What a node is to offer."""

    before: Mapping[str, int]
    # None where any GPU will do.
    config: PluginConfig | None = None
    # The devices behind its offers, if those are known.
    devices: Mapping[str, int] | None = None

    def as_it_was(self) -> Expected:
        return Expected({} if self.config else self.before, PluginConfig(), self.before)

    def is_met(self, offers: Mapping[str, int]) -> bool:
        if self.config is None:
            return bool(offers)
        if self.devices is None:
            return self.config.devices_behind(offers) is not None
        return offers == self.config.offers(self.devices)

    def is_proved_by(self, offers: Mapping[str, int]) -> bool:
        """Say whether these offers cannot be left over from before."""
        return self.devices is not None and offers != self.before

    def shortfall(self, node: str, offers: Mapping[str, int]) -> str:
        if self.is_met(offers):
            return f"The plugin has not come up on {node}."
        return f"{node} should offer {self}, and offers {_listed(offers)}."

    def __str__(self) -> str:
        if self.config and self.devices:
            return _listed(self.config.offers(self.devices))
        if self.config and self.config.replicas:
            return f"{max(self.config.replicas.values())} for each GPU" + (
                f", as {RENAMED}" if self.config.rename else ""
            )
        return "its GPUs"


def _listed(offers: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in offers.items()) or "no GPU"


def settings_of(daemon_set: Json) -> PluginSettings:
    return plugin_settings(daemon_set["spec"]["template"]["spec"])


def replace_plugin_pods(run: Execution, node: str, timeout: int | None) -> bool:
    """Have a node's plugin start anew, and wait for its GPUs. Return False if no plugin runs there."""
    refs = plugins_on(run.client, node)
    for ref in refs:
        watch = PluginWatch(run, ref, timeout or 0)
        watch.restart_on([node], "a plugin pod from before the driver changed")
        if timeout is not None:
            watch.wait({node: Expected({})})
    return bool(refs)


class PluginWatch:
    def __init__(self, run: Execution, ref: Ref, timeout: int) -> None:
        """Make it before the change, so that it knows the pods that are there."""
        self._run, self._client, self._ref, self._timeout = run, run.client, ref, timeout
        self._live = self._read()
        self._template = self._live["spec"]["template"]
        self._earlier = self.pods()
        self._old: set[str] = set()

    def _read(self) -> Json:
        live = self._client.get(self._ref)
        if live is None:
            raise Failure(f"{self._ref} is gone.")
        return live

    def pods(self) -> dict[str, Json]:
        listed = self._client.each(PODS, self._ref.namespace, selector_text(self._live["spec"]["selector"]), UNFINISHED)
        own = (pod for pod in listed if dig(controller_of(pod), "name") == self._ref.name and not is_terminating(pod))
        return {pod["spec"]["nodeName"]: pod for pod in own if pod["spec"].get("nodeName")}

    def _replace(self, pod: Json, reason: str) -> None:
        self._old.add(pod["metadata"]["uid"])
        self._client.delete(PODS.ref_to(pod))
        self._run.record(Step(PODS.ref_to(pod), "deleted", reason))

    def wait_for_template(self, is_new: Callable[[PluginSettings], bool]) -> None:
        """Wait until new pods would have the change. The GPU Operator takes a moment to pass it on."""
        for _ in ticks(self._timeout):
            self._live = self._read()
            if is_new(settings_of(self._live)) and (
                dig(self._live, "status", "observedGeneration") == self._live["metadata"]["generation"]
            ):
                break
        else:
            raise Failure(f"After {self._timeout} s, {self._ref} has not taken up its new config.")
        if self._live["spec"]["template"] != self._template:
            self._old |= {pod["metadata"]["uid"] for pod in self._earlier.values()}

    def serving_nodes(self) -> list[str]:
        ready = {name for name, pod in self._earlier.items() if is_ready(pod)}
        nodes = self._client.each(NODES) if ready else ()
        return [name for node in nodes if (name := node["metadata"]["name"]) in ready and allocatable_gpus(node)]

    def wait_for_new_pods(self, nodes: Collection[str]) -> None:
        """Until its old pod is gone, a node's offers say nothing about the new template."""
        if nodes:
            self.wait_for_template(lambda _settings: True)
        if self._old:
            self.wait(dict.fromkeys(nodes, Expected({})))

    def restart_on(self, nodes: Collection[str], reason: str) -> None:
        for name, pod in self.pods().items():
            if name in nodes and pod["metadata"]["uid"] == dig(self._earlier, name, "metadata", "uid"):
                self._replace(pod, reason)

    def restart_failing(self, nodes: Collection[str]) -> None:
        """Spare the wait for the kubelet's back-off, once the cause is gone."""
        self._old.clear()
        for name, pod in self.pods().items():
            if name in nodes and not is_ready(pod):
                self._replace(pod, "a plugin pod that failed")

    def _is_old(self, pod: Json | None) -> bool:
        return pod is not None and pod["metadata"]["uid"] in self._old

    def _complaint(self, pod: Json) -> str:
        statuses = [
            *dig(pod, "status", "initContainerStatuses", default=[]),
            *dig(pod, "status", "containerStatuses", default=[]),
        ]
        failing = [each for each in statuses if not each.get("ready") and each.get("restartCount")]
        container = failing[0]["name"] if failing else settings_of(self._live).container
        for previous in (False, True):
            with contextlib.suppress(Failure):
                if line := telling_line(self._client.log_tail(PODS.ref_to(pod), container, previous), pod):
                    return f"The log of {PODS.ref_to(pod)} says: {line}"
        return "" if is_ready(pod) else why_not_ready(self._client, pod)

    def _is_hopeless(self, pod: Json | None) -> bool:
        if pod is None or self._is_old(pod):
            return False
        earlier = self._earlier.get(pod["spec"]["nodeName"])
        is_same = earlier is not None and earlier["metadata"]["uid"] == pod["metadata"]["uid"]
        return crashes(pod) >= _HOPELESS_CRASHES + (crashes(earlier) if earlier and is_same else 0)

    def wait(self, expected: Mapping[str, Expected]) -> None:
        """The timeout counts from the last node that came right, since a rollout takes them one by one."""
        pending, good_since = dict(expected), dict[str, float]()
        progress = activity = time.monotonic()
        while pending:
            pods, now = self.pods(), time.monotonic()
            offers = {node["metadata"]["name"]: allocatable_gpus(node) for node in self._client.each(NODES)}
            for name, wanted in list(pending.items()):
                pod = pods.get(name)
                if name not in offers:
                    del pending[name]
                elif pod is None or self._is_old(pod) or not is_ready(pod) or not wanted.is_met(offers[name]):
                    good_since.pop(name, None)
                elif wanted.is_proved_by(offers[name]) or now - good_since.setdefault(name, now) > _REPORT_SECONDS:
                    del pending[name]
                    progress = now
            failed = next((name for name in pending if self._is_hopeless(pods.get(name))), None)
            if failed or (
                pending and now - progress > self._timeout + (_REPORT_SECONDS if good_since.keys() & pending else 0)
            ):
                name = failed or min(pending, key=lambda each: self._is_old(pods.get(each)))
                why = self._complaint(pods[name]) if name in pods else f"{self._ref} has no pod there."
                raise Failure(f"{pending[name].shortfall(name, offers[name])} {why}".strip())
            if not all(self._is_old(pods.get(name)) for name in pending):
                activity = now
            elif pending and now - activity > _STALL_SECONDS:
                self._replace(pods[next(iter(pending))], "an old plugin pod that its rollout has not reached")
            if pending:
                time.sleep(1)
