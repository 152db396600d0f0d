"""The columns that `tofu fmt` lines up: the = of neighbouring lines, and their comments."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

from ...module_utils._base.lines import Splice, all_spliced, line_start
from .syntax import HclNode, parse

_ATOMS = ("string_lit", "quoted_template", "heredoc_template")
_DEPTH = {"{": 1, "[": 1, "(": 1, "}": -1, "]": -1, ")": -1}


def _tokens(node: HclNode) -> Iterator[HclNode]:
    if node.kind in _ATOMS or not node.children:
        yield node
        return
    for child in node.children:
        yield from _tokens(child)


def _lines(text: str) -> list[list[HclNode]]:
    """Return the tokens of each line. A blank line gives an empty list, and a heredoc belongs to its first line."""
    lines: list[list[HclNode]] = []
    end = 0
    for token in (token for node in parse(text) for token in _tokens(node)):
        lines += [[] for _ in range(text.count("\n", end, token.start) or not lines)]
        lines[-1].append(token)
        end = token.end
    return lines


def _assignment(line: list[HclNode]) -> int:
    """Return the index of the = that is lined up, or 0. One whose value goes on below is not."""
    index = next((index for index, token in enumerate(line) if token.kind == "="), 0)
    rest = itertools.takewhile(lambda token: token.kind != "heredoc_template", line[index:])
    return 0 if sum(_DEPTH.get(token.kind, 0) for token in rest) else index


def _comment(line: list[HclNode]) -> int:
    return len(line) - 1 if line and line[-1].kind == "comment" else 0


def _lined_up(text: str, cell: Callable[[list[HclNode]], int]) -> str:
    splices = []
    for in_chain, lines in itertools.groupby(_lines(text), key=lambda line: bool(cell(line))):
        gaps = [(line[cell(line) - 1].end, line[cell(line)].start) for line in lines] if in_chain else []
        widths = [start - line_start(text, start) for start, _ in gaps]
        widest = max(widths, default=0)
        splices += [Splice(*gap, " " * (widest - width + 1)) for gap, width in zip(gaps, widths, strict=True)]
    return all_spliced(text, splices)


def aligned(text: str) -> str:
    return _lined_up(_lined_up(text, _assignment), _comment)
