"""The record of the edits of a folder or a file, by which `state: absent` takes back those and nobody else's.

It lies on the controller, outside the folder. Of the lines that an edit left alone, it holds only hashes.
"""

from __future__ import annotations

import difflib
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypedDict

from ...module_utils._host.os.files import read_text
from ...module_utils._host.os.store import dump_record, load_record


class Hunk(TypedDict):
    # The names of the release or workload, and the path that took the class.
    names: list[str]
    kind: str
    path: str
    # The lines that the edit wrote, counted from 0, and those that they replaced.
    start: int
    end: int
    old: list[str]


class FileRecord(TypedDict):
    file: str
    # A hash of each line of the file after the edits.
    lines: list[str]
    hunks: list[Hunk]


def lines_of(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)


def _hashes(lines: Sequence[str]) -> list[str]:
    """git may convert line ends, and an editor may add the last one."""
    return [hashlib.sha256(line.rstrip("\r\n").encode()).hexdigest()[:8] for line in lines]


def differing_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[range, range]]:
    """Yield the lines that were replaced, and those that replace them.

    Edits only add lines or change them in place, and few. So the texts meet again soon after each, and a general diff,
    whose cost grows with the square of a manifest's repeated lines, is not needed.
    """
    left = right = 0
    while left < len(old) or right < len(new):
        if old[left : left + 1] == new[right : right + 1]:
            left, right = left + 1, right + 1
            continue
        if len(old) - left == len(new) - right:
            # No line is added from here on.
            yield range(left, left + 1), range(right, right + 1)
            left, right = left + 1, right + 1
            continue
        skips = ((gone, total - gone) for total in range(1, len(old) + len(new) + 1) for gone in range(total + 1))
        gone, added = next((a, b) for a, b in skips if old[left + a : left + a + 3] == new[right + b : right + b + 3])
        yield range(left, min(left + gone, len(old))), range(right, min(right + added, len(new)))
        left, right = left + gone, right + added


def folder_of_records(root: str) -> str:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "gpuops-runtime", "repositories", hashlib.sha256(os.fsencode(root)).hexdigest()[:32])


def path_of_record(root: str) -> str:
    return os.path.join(folder_of_records(root), "edits.json")


def load(root: str) -> list[FileRecord] | None:
    """Return the records, the oldest first, or None if it was never edited from here."""
    text = read_text(path_of_record(root), is_limited=False)
    return None if text is None else list(load_record(path_of_record(root), text).get("files", []))


def dump(root: str, records: Sequence[FileRecord]) -> str:
    return dump_record({"folder": root, "files": list(records)})


def record_of(file: str, old: str, new: str, describe: Callable[[int], tuple[list[str], str, str]]) -> FileRecord:
    """`describe` returns the names, the kind and the path of the edit that began at or above a line of the old text."""
    before, after, hunks = lines_of(old), lines_of(new), []
    for gone, added in differing_lines(before, after):
        names, kind, path = describe(gone.start + 1)
        replaced = before[gone.start : gone.stop]
        hunks.append(Hunk(names=names, kind=kind, path=path, start=added.start, end=added.stop, old=replaced))
    return FileRecord(file=file, lines=_hashes(after), hunks=hunks)


def _positions(then: list[str], now: list[str]) -> dict[int, int]:
    """Return where each line that is still there has gone."""
    if then == now:
        return {index: index for index in range(len(now))}
    blocks = difflib.SequenceMatcher(None, then, now, autojunk=False).get_matching_blocks()
    return {old + offset: new + offset for old, new, size in blocks for offset in range(size)}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _has_children(lines: Sequence[str], start: int, end: int) -> bool:
    """Say whether someone has put a key of their own below one that the edit added."""
    following = next((line for line in lines[end:] if line.strip() and not line.lstrip().startswith("#")), "")
    return end - start > 1 and _indent(following) > min(_indent(line) for line in lines[start:end] if line.strip())


def undone(
    record: FileRecord, text: str, is_wanted: Callable[[Hunk], bool]
) -> tuple[str, list[tuple[Hunk, int]], list[tuple[Hunk, int]]]:
    """Return the text without the edits, those that were taken back, and those that cannot be. Each has its line."""
    lines = lines_of(text)
    positions, done, stuck = _positions(record["lines"], _hashes(lines)), [], []
    for hunk in filter(is_wanted, reversed(record["hunks"])):
        places = [positions[index] for index in range(hunk["start"], hunk["end"]) if index in positions]
        has_class = any(re.search(r"(?i)runtime_?class", lines[index]) for index in places)
        if not has_class and len(places) < hunk["end"] - hunk["start"]:
            # Someone has taken it back already, or has chosen another class.
            continue
        start, end = (places[0], places[0] + hunk["end"] - hunk["start"]) if places else (0, 0)
        if not places or places != list(range(start, end)) or (not hunk["old"] and _has_children(lines, start, end)):
            stuck.append((hunk, start + 1))
            continue
        lines[start:end] = hunk["old"]
        done.append((hunk, start + 1))
    return "".join(lines), done, stuck
