"""Editing YAML so that only the bytes of the change differ. Every edit is parsed again and compared."""

from __future__ import annotations

import copy
import functools
import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from .._base.errors import Uneditable
from .._base.lines import Splice, all_spliced, difference, line_end, newline_of, next_line, spliced
from .._base.memory import packed, unpacked
from .._base.tree import MISSING, KeyPath, dig, nested, same_but_for_empties, show_path, with_value
from .splice import Splicer
from .syntax import YamlNode, parse

_ESCAPED_CHARACTER = re.compile(r"(?s)\\(?:x..|u....|U........|.)|.")


def _with_new_value(tree: Any, path: KeyPath, value: Any) -> Any:
    """As with_value, where an index may also be one past the end of its list."""
    for depth, key in enumerate(path):
        items = dig(tree, *path[:depth], default=[])
        if isinstance(key, int) and isinstance(items, list) and key == len(items):
            return with_value(tree, path[:depth], [*items, nested(path[depth + 1 :], value)])
    return with_value(tree, path, value)


def _with_values(tree: Any, changes: Mapping[KeyPath, str | None]) -> Any:
    if () in changes:
        return changes[()]
    below: dict[str | int, dict[KeyPath, str | None]] = {}
    for path, value in changes.items():
        below.setdefault(path[0], {})[path[1:]] = value
    result = copy.copy(tree)
    for key, inner in below.items():
        result[key] = _with_values(dig(tree, key), inner)
        if result[key] is None:
            del result[key]
    return result


class _Parsed(NamedTuple):
    text: str
    root: YamlNode | None
    data: Any
    top_line: int


def _parsed(text: str, root: YamlNode | None = None) -> _Parsed:
    if root is None:
        found = parse(text)
        if found[1:]:
            line = text.count("\n", 0, found[1].start) + found[1].root.line
            raise Uneditable(line, "a second document begins here, where values may have only one")
        root = found[0].root if found else None
    return _Parsed(text, root, root.data if root else None, root.line if root else 1)


_parsed_again = functools.lru_cache(maxsize=1)(_parsed)


class _Packed:
    """The same in a hundredth of the memory. Each part is unpacked or parsed again when it is asked for."""

    __slots__ = ("_data", "_text", "top_line")

    def __init__(self, parsed: _Parsed) -> None:
        self._text, self._data, self.top_line = packed(parsed.text), packed(parsed.data), parsed.top_line

    @property
    def text(self) -> str:
        text: str = unpacked(self._text)
        return text

    @property
    def data(self) -> Any:
        return unpacked(self._data)

    @property
    def root(self) -> YamlNode | None:
        return _parsed_again(self.text).root


class Document:
    """One YAML document. Lines are counted from first_line, its place in a larger text."""

    __slots__ = ("_content", "_first_line", "_newline")

    def __init__(self, text: str, first_line: int = 1, newline: str = "", root: YamlNode | None = None) -> None:
        """Give `root` if the text has been parsed already."""
        self._first_line = first_line
        self._newline = newline or newline_of(text)
        try:
            self._content: _Parsed | _Packed = _parsed(text, root)
        except Uneditable as error:
            raise type(error)(error.line + first_line - 1, error.reason) from None

    @property
    def text(self) -> str:
        return self._content.text

    @property
    def data(self) -> Any:
        return self._content.data

    @property
    def _root(self) -> YamlNode | None:
        return self._content.root

    def pack(self) -> None:
        """Trade speed for memory, until it is next edited."""
        if isinstance(self._content, _Parsed):
            self._content = _Packed(self._content)

    def _nearest(self, path: KeyPath) -> tuple[YamlNode | None, bool]:
        """Return the last node on a path, and whether it is the path's end."""
        node = self._root
        for key in path:
            if not (node and (child := node.child(key))):
                return node, False
            node = child
        return node, True

    def line_of(self, path: KeyPath = ()) -> int:
        node = self._nearest(path)[0] if path else None
        return self._first_line + (node.line if node else self._content.top_line) - 1

    def _texts(self, splices: Iterable[Splice]) -> Iterable[str]:
        return (spliced(self.text, *splice) for splice in splices)

    def _adopt(self, path: KeyPath, texts: Iterable[str], is_right: Callable[[Any], bool]) -> None:
        for text in texts:
            try:
                edited = _parsed(text)
                if is_right(edited.data):
                    self._content = edited
                    return
            except Uneditable:
                continue
        raise Uneditable(
            self.line_of(path),
            f"{show_path(path)} cannot be changed alone, because of an anchor, a merge key or the way it is written",
        )

    def set(self, path: KeyPath, value: Any) -> None:
        for depth, key in enumerate(path):
            parent = dig(self.data, *path[:depth])
            if not isinstance(parent, (list if isinstance(key, int) else dict, type(None))):
                what = "a list" if isinstance(key, int) else "a mapping"
                raise Uneditable(self.line_of(path), f"{show_path(path[:depth]) or 'the top level'} is not {what}")
            if isinstance(key, int) and key > len(parent or ()):
                raise Uneditable(self.line_of(path), f"there is no {show_path(path[: depth + 1])}")
        if dig(self.data, *path) != value:
            expected = _with_new_value(self.data, path, value)
            texts = self._texts(Splicer(self.text, self._root, self._newline).with_value(path, value))
            self._adopt(path, texts, lambda data: bool(data == expected))

    def remove(self, path: KeyPath, keep: int = 0) -> None:
        """Remove a value, and the parents that held nothing else, but for the first `keep` of them."""
        expected = with_value(self.data, path, MISSING)
        texts = self._texts(Splicer(self.text, self._root, self._newline).without(path, keep))
        self._adopt(path, texts, lambda data: same_but_for_empties(data, expected, path))

    def _change_together(self, changes: Mapping[KeyPath, str | None]) -> None:
        splicer, splices = Splicer(self.text, self._root, self._newline), list[Splice]()
        for path, value in changes.items():
            ways = splicer.without(path, len(path) - 1) if value is None else splicer.with_value(path, value)
            splices += itertools.islice(ways, 1)
        expected = _with_values(self.data, changes)
        self._adopt(next(iter(changes)), [all_spliced(self.text, splices)], lambda data: bool(data == expected))

    def change_each(self, changes: Mapping[KeyPath, str | None]) -> None:
        """Set keys of mappings that exist, or remove them for None. The text is parsed once, not once for each."""
        items = list(changes.items())
        if len(items) == 1:
            ((path, value),) = items
            if value is None:
                self.remove(path, keep=len(path) - 1)
            else:
                self.set(path, value)
        elif items:
            try:
                self._change_together(changes)
            except Uneditable:
                # One of them needs another way than the usual one.
                self.change_each(dict(items[: len(items) // 2]))
                self.change_each(dict(items[len(items) // 2 :]))

    def _block_span(self, node: YamlNode) -> tuple[int, int, str]:
        """Return where the content of a block scalar lies, and its indentation."""
        start = min(next_line(self.text, node.start), line_end(self.text, node.end))
        strips = re.match(r"[^|]*\|\d?-", self.text[node.start : start])
        end = max(start, (line_end if strips else next_line)(self.text, node.end))
        indents = re.findall(r"(?m)^ *(?=\S)", self.text[start:end])
        return start, end, min(indents, default="")

    def embedded(self, path: KeyPath) -> Document:
        """Return the YAML that a string holds. Give it to `embed` after an edit."""
        node, found = self._nearest(path)
        text = dig(self.data, *path, default="")
        if not isinstance(text, str):
            raise Uneditable(self.line_of(path), f"{show_path(path)} must be a string that holds YAML")
        is_block = bool(node and found and node.style == "|")
        return Document(text, self.line_of(path) + is_block, "\n")

    def _with_block(self, node: YamlNode, old: str, new: str) -> str:
        start, end, indent = self._block_span(node)
        raw, before, after = (re.findall(r".*\n|.+", each) for each in (self.text[start:end], old, new))
        kept = dict(zip(before, raw))
        # Blank lines are written in many ways, so the untouched lines at both ends are taken by position.
        head = old.count("\n", 0, difference(old, new)[0])
        tail = 0
        while tail < min(len(before), len(after)) - head and before[-1 - tail] == after[-1 - tail]:
            tail += 1
        middle = (
            kept.get(line) or indent + line.replace("\n", self._newline) for line in after[head : len(after) - tail]
        )
        return spliced(self.text, start, end, "".join((*raw[:head], *middle, *raw[len(before) - tail :])))

    def _with_quoted(self, node: YamlNode, old: str, new: str) -> str:
        start, end, change = difference(old, new)
        raw = _ESCAPED_CHARACTER.findall(self.text[node.start + 1 : node.end - 1])
        if node.style == '"' and len(raw) == len(old):
            return spliced(
                self.text, node.start + 1, node.end - 1, "".join((*raw[:start], json.dumps(change)[1:-1], *raw[end:]))
            )
        plain = "\n" not in new and node.style == "'"
        written = "'{}'".format(new.replace("'", "''")) if plain else json.dumps(new, ensure_ascii=False)
        return spliced(self.text, node.start, node.end, written)

    def embed(self, path: KeyPath, inner: Document) -> None:
        node, found = self._nearest(path)
        old = dig(self.data, *path)
        if inner.text == (old or ""):
            return
        if not (node and found and node.kind == "scalar") or old is None or (node.style == "|" and not old):
            self.set(path, inner.text)
        elif not inner.text and node.style != '"':
            self.remove(path)
        elif node.style == ">":
            raise Uneditable(self.line_of(path), "YAML in a folded string (>) has no lines to edit; write it with |")
        else:
            text = (self._with_block if node.style == "|" else self._with_quoted)(node, old, inner.text)
            rest = with_value(self.data, path, "")
            self._adopt(
                path,
                [text],
                lambda data: with_value(data, path, "") == rest and _parsed(dig(data, *path)).data == inner.data,
            )


def split_documents(text: str) -> list[Document]:
    """Return documents whose texts add up to the whole."""
    parsed, newline = parse(text), newline_of(text)
    documents, line = [], 1
    for (start, root), end in zip(parsed, [*(each.start for each in parsed[1:]), len(text)]):
        # An empty document's root lies on the line that follows it.
        documents.append(Document(text[start:end], line, newline, None if root.data is None else root))
        line += text.count("\n", start, end)
    return documents or [Document(text)]
