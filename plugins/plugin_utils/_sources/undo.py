"""Remembering the edits of one file, so that `state: absent` also brings back a value that was replaced."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace

from ...module_utils._base.text import join_first
from ...module_utils._host.os.store import locked, replace_files
from . import record
from .planner import Edit
from .record import FileRecord
from .request import Request

_NOT_OURS = "no record on this controller says that this collection set its class; set force to remove it"
Planner = Callable[[Request, str], Edit]


def record_of_edit(path: str, text: str, edit: Edit) -> FileRecord:
    targets = sorted((each for each in edit.targets if each["action"] == "updated"), key=lambda each: each["line"])

    def describe(line: int) -> tuple[list[str], str, str]:
        target = targets[max(bisect.bisect_right(targets, line, key=lambda each: each["line"]) - 1, 0)]
        return [target["name"]], target.get("kind", ""), join_first(target["paths"])

    return record.record_of(path, text, edit.text, describe)


def save_records(key: str, records: Sequence[FileRecord]) -> None:
    with locked(record.folder_of_records(key)):
        replace_files({record.path_of_record(key): record.dump(key, records)})


def _with_force(request: Request, force: bool) -> Request:
    return replace(request, intent=replace(request.intent, force=force))


def plan_undo(
    request: Request, text: str, records: Sequence[FileRecord], plan: Planner
) -> tuple[Edit, list[FileRecord]]:
    """Take back the recorded edits, and with force every other key that has the class. Also return the records left."""
    unforced = _with_force(request, False)
    edit = plan(unforced, text)
    with_class = {each["name"] for each in edit.targets if each["action"] == "updated"}
    for each in reversed(records):
        text = record.undone(each, text, lambda hunk: hunk["names"][0] in with_class)[0]
    rest = plan(unforced, text)
    edit.text = rest.text if request.intent.force else text
    edit.after = {
        key: value for key, value in plan(_with_force(request, True), edit.text).before.items() if key in edit.before
    }
    staying = set() if request.intent.force else {each["name"] for each in rest.targets if each["action"] == "updated"}
    for target in (each for each in edit.targets if each["name"] in staying):
        target.update(action="skipped", reason=_NOT_OURS)
        edit.warnings.append(f"{target['name']} was left as it is: {_NOT_OURS}.")
    left: list[FileRecord] = []
    for each in records:
        if hunks := [hunk for hunk in each["hunks"] if hunk["names"][0] not in with_class]:
            left.append({**each, "hunks": hunks})
    return edit, left
