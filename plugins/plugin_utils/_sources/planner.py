"""From a request and a file's text to the new text."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._base.errors import Failure, Uneditable
from ...module_utils._base.lines import BOM
from ...module_utils._base.text import join_first
from ...module_utils._base.tree import Json, KeyPath, show_path
from ...module_utils._helm.gpu_signs import asks_for_gpu
from ...module_utils._helm.known_charts import KNOWN_CHARTS, known_chart
from ...module_utils._model.kinds import FIELD
from ...module_utils._workloads.plan import wanted_classes
from ...module_utils._yaml.document import Document
from .doubts import COMMENTED_OUT, has_class_in_comment, only_by_variable
from .formats import Source, recognise
from .manifests import Workload, workloads
from .paths import chart_name, find_paths, has_local_chart
from .release import Layer, Release
from .request import Request


@dataclass
class Edit:
    format: str = ""
    text: str = ""
    targets: list[Json] = field(default_factory=list)
    # The values that change. Whole lines could show a neighbour's secret.
    before: Json = field(default_factory=dict)
    after: Json = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class _Planner:
    def __init__(self, request: Request, folder: str | None) -> None:
        self._request, self._intent, self._folder = request, request.intent, folder
        self.edit = Edit()
        # The values of the edit under way, for the advice if it is refused.
        self.paths: Sequence[KeyPath] = request.paths
        self._changes: dict[Document, dict[KeyPath, str | None]] = {}

    def _report(self, name: str, line: int, before: dict[KeyPath, Any], reason: str = "", **more: Any) -> None:
        value = self._intent.value
        changed = {f"{name}: {show_path(path)}": old for path, old in before.items() if old != value}
        self.edit.before.update({key: old for key, old in changed.items() if isinstance(old, str)})
        self.edit.after.update(dict.fromkeys(changed, value) if value else {})
        action = "updated" if changed else "skipped" if reason and not before else "unchanged"
        paths = [show_path(path) for path in before]
        details = {"reason": reason} if reason else {}
        self.edit.targets.append({"name": name, "line": line, "action": action, "paths": paths, **details, **more})

    def _uses_gpu(self, release: Release) -> bool:
        name = chart_name(release, self._request)
        unreadable = name in KNOWN_CHARTS and any(layer.values is None for layer in release.layers())
        return known_chart(name).agent or unreadable or asks_for_gpu(release.values)

    def release(self, release: Release, named: bool) -> None:
        intent, name = self._intent, release.names[0]
        doubtful = intent.present and not named and not self._uses_gpu(release)
        # A chart that needs no download can settle it.
        worth_a_look = not doubtful or has_local_chart(release, self._folder)
        found = find_paths(release, self._request, self._folder) if worth_a_look else None
        if found is None or (doubtful and found.source != "chart"):
            self._report(name, release.line, {}, "its values show no NVIDIA GPU; name it in releases to edit it anyway")
            return
        if not found.source:
            if named:
                raise Failure(f"For {name}, {found.reason}, since a chart ignores a wrong key in silence.")
            self.edit.warnings.append(f"{name} was skipped: {found.reason}.")
            self._report(name, release.line, {}, found.reason)
            return
        self.paths, values = found.paths, release.values
        before, reason = {}, "" if found.paths else found.reason
        for path in found.paths:
            current = release.value(path)
            other = isinstance(current, str) and current not in ("", intent.runtime_class)
            if other and not intent.force and not (named and intent.present):
                reason = f"it names the class {current}; set force to change that"
            elif intent.present:
                before[path] = current
                release.set(path, intent.runtime_class)
            elif current == intent.runtime_class or other:
                before[path] = current
                release.remove(path, current)
        release.require_only(before, values)
        self._report(name, release.line, before, reason, paths_from=found.source)
        self.edit.warnings += release.warnings

    def workload(self, workload: Workload, named: bool) -> None:
        wanted, reason = wanted_classes(workload.slots, self._intent, named)
        is_leftover = only_by_variable(workload.slots) and not any(slot.runtime_class for slot in workload.slots)
        if is_leftover and self._intent.present and not named and has_class_in_comment(workload.place.document.text):
            wanted, reason = {}, f"{COMMENTED_OUT}; name it in releases to edit it anyway"
        self.paths = [(*path, FIELD) for path in wanted]
        before = {(*slot.path, FIELD): slot.runtime_class for slot in workload.slots if slot.path in wanted}
        for path, value in wanted.items():
            if before[(*path, FIELD)] != value:
                self._changes.setdefault(workload.place.document, {})[(*workload.place.base, *path, FIELD)] = value
        if named and not wanted and self._intent.present:
            self.edit.warnings.append(f"{workload.kind.name} {workload.name} was skipped: {reason}.")
        self._report(workload.name, workload.place.line(), before, reason, kind=workload.kind.name)

    def plan(self, source: Source) -> None:
        names = [] if source.format == "values" else self._request.names
        found = list(workloads(source.manifests, self._request.kinds))
        known = [*(name for release in source.releases for name in release.names), *(each.name for each in found)]
        if not known:
            raise Uneditable(1, "there is no Helm release and no known kind of workload in this file")
        if unknown := [name for name in names if name not in known]:
            held = [f"{each.names[0]} (line {each.line})" for each in source.releases]
            held += [f"{each.name} (line {each.place.line()})" for each in found]
            raise Failure(f"It has no release named {join_first(unknown)}, only {join_first(held, limit=20)}.")
        for release in source.releases:
            if not names or set(names) & set(release.names):
                self.release(release, bool(names) or len(source.releases) + len(found) == 1)
        for workload in found:
            if not names or workload.name in names:
                self.workload(workload, bool(names))
        for document, changes in self._changes.items():
            document.change_each(changes)
        if self._intent.present and all(target["action"] == "skipped" for target in self.edit.targets):
            reasons = (f"{target['name']}: {target['reason']}" for target in self.edit.targets)
            self.edit.warnings.append(f"Nothing was edited. {join_first(reasons, limit=3)}.")


def _contents(source: Source) -> list[Any]:
    return [*(release.values for release in source.releases), *(document.data for document in source.manifests)]


def by_hand(request: Request, paths: Sequence[KeyPath] = ()) -> str:
    keys = join_first(map(show_path, paths or request.paths)) or f"{FIELD} in the values or the pod spec"
    edit = f"set {keys} to {request.intent.runtime_class}" if request.intent.present else f"remove {keys}"
    return f"To make the edit by hand, {edit}."


def plan_edit(request: Request, text: str, read: Callable[[str], str | None], folder: str | None = None) -> Edit:
    """`read` returns a file that this one names. `folder` is where it lies, if that is on the controller."""

    @functools.cache
    def values_in(name: str) -> Json | None:
        try:
            data = Document((read(name) or "-").removeprefix(BOM)).data or {}
        except Failure:
            return None
        return data if isinstance(data, dict) else None

    def read_values(name: str, line: int) -> Layer:
        return Layer(line, values_in(name))

    planner = _Planner(request, folder)
    try:
        source = recognise(text.removeprefix(BOM), read_values)
        planner.plan(source)
        new = source.text()
        if new != text.removeprefix(BOM) and _contents(recognise(new, read_values)) != _contents(source):
            raise Uneditable(1, "the edited file would not read as intended")
    except Failure as error:
        raise Failure(f"{error} {by_hand(request, planner.paths)}") from None
    planner.edit.format = source.format
    planner.edit.text = BOM + new if text.startswith(BOM) else new
    return planner.edit
