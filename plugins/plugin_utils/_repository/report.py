"""The outcome of a run on a folder, for a person."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._base.text import counted, one_line
from ...module_utils._report.terminal import wrapped
from .._sources.record import differing_lines, lines_of
from .run import Outcome

_HIDDEN = "[...]"
_WITHOUT_VALUE = re.compile(r"""[\s-]*+("?[\w.-]++"?\s*+[:=])?[\s{}\[\],"']*+""")
_ENTRY = re.compile(r"""(?<![\w"])"?(?P<key>\w++)"?\s*+[:=]\s*+(?![{\[])["']?(?P<value>[\w./-]*+)["']?""")
_CLASS_KEY = re.compile(r"(?i)runtime_?class")


def _range(lines: range) -> str:
    return f"{lines.start + bool(lines)},{len(lines)}"


def _masked(line: str, runtime_class: str) -> str:
    """A line that changes may also hold a secret, so only its keys for the class are shown."""
    line = line.rstrip("\r\n")
    if _WITHOUT_VALUE.fullmatch(line):
        return line
    entries = _ENTRY.finditer(line)
    keys = [each[0] for each in entries if each["value"] == runtime_class or _CLASS_KEY.match(each["key"])]
    return line if keys == [line.strip(" ,")] else " ".join([_HIDDEN, *(f"{key} {_HIDDEN}" for key in keys)])


def _patch(name: str, old: str, new: str, runtime_class: str) -> Iterator[str]:
    before, after = lines_of(old), lines_of(new)
    yield from (f"--- a/{one_line(name)}", f"+++ b/{one_line(name)}")
    for gone, added in differing_lines(before, after):
        yield f"@@ -{_range(gone)} +{_range(added)} @@"
        for sign, line in (*(("-", before[index]) for index in gone), *(("+", after[index]) for index in added)):
            # Whole lines that come or go are the edit's own.
            yield sign + (_masked(line, runtime_class) if gone and added else line.rstrip("\r\n"))


def patch_of(outcome: Outcome, runtime_class: str) -> str:
    """Return the changed lines with none around them, since a neighbour may be a password."""
    patches = (_patch(name, old, new, runtime_class) for name, (old, new) in outcome.changes.items())
    return "".join(f"{line}\n" for patch in patches for line in patch)


def summary_of(outcome: Outcome, check_mode: bool) -> list[str]:
    count = f"{counted(len(outcome.edits), 'edit')} in {counted(len(outcome.changes), 'file')}"
    title = f"Check mode: it would make {count}." if check_mode else f"Made {count}. Nothing was committed."
    lines = [title if outcome.changes else "Nothing to edit."]
    lines += [one_line(f"  {each['file']}:{each['line']}  {each['name']}: {each['path']}") for each in outcome.edits]
    if outcome.undecided:
        lines += ["", "Undecided:"]
    for each in outcome.undecided:
        lines.append(one_line(f"  {each.file}:{each.line}  {each.name}".rstrip()))
        lines += wrapped(f"{each.reason[0].upper()}{each.reason[1:]}. {each.hint}", "    ")
    if unsaid := {each.file for each in outcome.unread} - {each.file for each in outcome.undecided}:
        lines += [
            "",
            f"Skipped {counted(len(unsaid), 'encrypted or templated file')}. The result unread has the names.",
        ]
    return lines
