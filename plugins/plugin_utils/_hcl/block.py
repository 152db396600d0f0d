"""Editing one top-level block of HCL. Each addition has a removal that is its exact inverse."""

from __future__ import annotations

import functools
import re

from ...module_utils._base.errors import Uneditable
from ...module_utils._base.lines import indent_at, line_end, line_start, spliced, starts_line, without_lines
from .layout import aligned
from .syntax import HclNode, parse


def _comma_after(parent: HclNode, item: HclNode) -> HclNode | None:
    following = (each for each in parent.children if each.start >= item.end and each.kind != "comment")
    comma = next(following)
    return comma if comma.kind == "," else None


def _ends_in_heredoc(node: HclNode) -> bool:
    return any(each.kind == "heredoc_template" and each.end == node.end for each in node.walk())


def _root_of(text: str) -> HclNode:
    (root,) = parse(text)
    return root


_parsed_again = functools.lru_cache(maxsize=1)(_root_of)


class Block:
    def __init__(self, text: str, first_line: int, newline: str) -> None:
        self._first_line, self.newline = first_line, newline
        self.text = text
        self._root: HclNode | None = _root_of(text)
        for parent in self.root.walk():
            if parent.kind not in ("block", "object"):
                continue
            names = set()
            for entry in parent.items:
                if entry.kind != "block" and entry.name in names:
                    raise Uneditable(self.line_of(entry), f"the key {entry.children[0].text[:60]} appears twice")
                names.add(entry.name if entry.kind != "block" else None)

    @property
    def root(self) -> HclNode:
        return self._root or _parsed_again(self.text)

    @functools.cached_property
    def _formatted(self) -> bool:
        """Say whether it was as `tofu fmt` leaves it. The first edit asks, before it changes the text."""
        return aligned(self.text) == self.text

    def pack(self) -> None:
        """Trade speed for memory, until it is next edited."""
        self._root = None

    def line_of(self, node: HclNode) -> int:
        return self._first_line + self.text.count("\n", 0, node.start)

    def _adopt(self, text: str, near: HclNode) -> None:
        try:
            text = aligned(text) if self._formatted else text
            self._root = _root_of(text)
        except (Uneditable, ValueError):
            raise Uneditable(self.line_of(near), "this is written in a way that cannot be changed safely") from None
        self.text = text

    def replace(self, node: HclNode, new: str) -> None:
        self._adopt(spliced(self.text, node.start, node.end, new), node)

    def _with_line(self, text: str, after: int, line: str) -> str:
        """Add a line, after a blank one if it would otherwise shift the columns of its neighbours."""
        end = line_end(text, after)
        adjacent = spliced(text, end, end, self.newline + line)
        if not self._formatted or aligned(adjacent).startswith(text[:end]):
            return adjacent
        return spliced(text, end, end, self.newline * 2 + line)

    def append(self, parent: HclNode, entry: str) -> None:
        """Add an entry to a block, an object or a tuple, or an argument to a call."""
        text, last = self.text, next(reversed(parent.items), None)
        indent = indent_at(text, parent.opening.start) + "  "
        comma = last and _comma_after(parent, last)
        end = (comma or last or parent.opening).end
        if last and starts_line(text, last.start):
            indent = indent_at(text, last.start)
        if last and not comma and _ends_in_heredoc(last) and parent.kind not in ("block", "object"):
            # Nothing may follow a heredoc's end on its line.
            new = self._with_line(text, end, f"{indent}, {entry}")
        elif end > line_start(text, parent.end - 1):
            new = spliced(text, end, end, f" {entry}," if comma else f", {entry}" if last else f"{entry}, ")
        elif parent.kind in ("block", "object") or comma or not last:
            trailing = "," if comma or parent.kind == "tuple" else ""
            new = self._with_line(text, end, indent + entry + trailing)
        else:
            new = self._with_line(spliced(text, end, end, ","), end, indent + entry)
        self._adopt(new, parent)

    def _without_lines(self, parent: HclNode, item: HclNode, start: int, end: int) -> str:
        text, items = self.text, parent.items
        if comment := text[end : line_end(text, end)].strip():
            return spliced(text, start, line_end(text, end), comment)
        above = line_start(text, line_start(text, start) - 1)
        is_last = item.start == items[-1].start
        text = without_lines(text, above if is_last and starts_line(text, line_end(text, above)) else start, end)
        comma = _comma_after(parent, items[-2]) if is_last and items[1:] else None
        if comma and comma.start != start and end == item.end:
            return spliced(text, comma.start, comma.end)
        return text

    def remove(self, parent: HclNode, item: HclNode) -> None:
        text, items = self.text, parent.items
        index = [each.start for each in items].index(item.start)
        item, comma = items[index], _comma_after(parent, item)
        before = _comma_after(parent, items[index - 1]) if index else None
        start, end = item.start, (comma or item).end
        if before and not comma and starts_line(text, before.start) and "\n" not in text[before.end : start]:
            start = before.start
        if starts_line(text, start) and re.fullmatch(r"\s*((#|//).*)?", text[end : line_end(text, end)]):
            new = self._without_lines(parent, item, start, end)
        elif before and not text[before.end : item.start].strip():
            new = spliced(text, before.end, end) if comma else spliced(text, before.start, end)
        else:
            new = text[:start] + text[end:].lstrip(" ")
        self._adopt(new, item)
