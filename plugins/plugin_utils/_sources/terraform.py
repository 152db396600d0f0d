"""The helm_release resources of a Terraform or OpenTofu file."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator

from ...module_utils._base.errors import Uneditable
from ...module_utils._base.lines import line_start, newline_of
from ...module_utils._base.tree import KeyPath, nested, show_path
from ...module_utils._helm.chart import ChartSource
from .._hcl.block import Block
from .._hcl.syntax import HclNode, literal, parse, value_of
from .release import Layer, ReadValues, Release
from .terraform_values import Heredoc, encoded_object, remove_from_object, replace_text, set_in_object

# In rising order of rank. Provider 2 has them as blocks, and provider 3 as lists.
_SETTERS = ("set", "set_list", "set_sensitive", "set_wo")
_COMMENT = r"(?:\s|(?:#|//)[^\n]*+|/\*(?s:.*?)\*/)*+"
_FIRST_BLOCK = re.compile(rf"""{_COMMENT}[A-Za-z_][\w-]*+(?:[ \t]*+(?:"[^"\n]*+"|[\w-]++))*+[ \t]*+\{{""")


def is_terraform(text: str) -> bool:
    return bool(_FIRST_BLOCK.match(text))


def _local_text(node: HclNode | None) -> str:
    """Return a string that is written out, reading the module's own folder as the current one."""
    if node and node.kind == "quoted_template":
        text = re.sub(r"^\$\{path\.(module|root)\}", ".", node.text[1:-1])
        return "" if re.search(r"[$%]\{|\\", text) else text
    value = value_of(node)
    return value if isinstance(value, str) else ""


def labels_of(block: HclNode) -> list[str]:
    return [each.text.strip('"') for each in block.children if each.end <= block.opening.start]


class _Resource:
    def __init__(self, block: Block, read: ReadValues) -> None:
        self._block, self._read = block, read

    def _list(self) -> HclNode | None:
        """Return the tuple at the end of the values, to which an item can be added."""
        values = self._block.root.get("values")
        last = values.items[-1] if values and values.calls("concat") else values
        return last if last and last.kind == "tuple" else None

    def _item_layer(self, item: HclNode) -> Layer:
        line = self._block.line_of(item)
        if top := encoded_object(item):
            return Layer(line, value_of(top), functools.partial(self._change_object, item, top))
        if item.kind == "heredoc_template":
            heredoc = Heredoc(self._block, item)
            return Layer(line, heredoc.values, heredoc.change if heredoc.values else None)
        name = _local_text(item.items[0]) if item.calls("file") or item.calls("templatefile") else ""
        return self._read(name, line) if name else Layer(line, None)

    def _values_layers(self) -> Iterator[Layer]:
        values = self._block.root.get("values")
        for part in [] if values is None else values.items if values.calls("concat") else [values]:
            if part.kind == "tuple":
                yield from map(self._item_layer, part.items)
            else:
                yield Layer(self._block.line_of(part), None)

    def _entry_layer(self, parent: HclNode, entry: HclNode) -> Layer:
        def change(path: KeyPath, value: str | None) -> None:
            if value is None:
                self._remove(parent, entry)
            elif node := entry.get("value"):
                replace_text(self._block, node, path, value)

        return Layer.of_entry(
            self._block.line_of(entry), value_of(entry.get("name")), value_of(entry.get("value")), change
        )

    def layers(self) -> list[Layer]:
        root, layers = self._block.root, list(self._values_layers())
        for setter in _SETTERS:
            for item in root.items:
                if item.kind == "block" and labels_of(item) in ([setter], ["dynamic", setter]):
                    layers.append(self._entry_layer(root, item))
                elif item.name == setter:
                    entries = item.value.items if item.value.kind == "tuple" else [item]
                    layers += [self._entry_layer(item.value, entry) for entry in entries]
        return layers

    def _remove(self, parent: HclNode, item: HclNode) -> None:
        """Remove an item, and with it a list that was written around it alone."""
        root = self._block.root
        if parent.text != f"[{item.text}]":
            self._block.remove(parent, item)
            return
        attribute = next(each for each in root.items if each.start < parent.start <= each.end)
        if attribute.value.start == parent.start:
            self._block.remove(root, attribute)
        elif len(attribute.value.items) == 2:
            (other,) = (each for each in attribute.value.items if each.start != parent.start)
            self._block.replace(attribute.value, other.text)
        else:
            self._block.remove(attribute.value, parent)

    def _change_object(self, item: HclNode, top: HclNode, path: KeyPath, value: str | None) -> None:
        if value is not None:
            if not set_in_object(self._block, top, path, value):
                self._append(path, value)
        elif not remove_from_object(self._block, top, path):
            parent = next(each for each in self._block.root.walk() if any(child is item for child in each.children))
            self._remove(parent, item)

    def _append(self, path: KeyPath, value: str) -> None:
        block, values = self._block, self._block.root.get("values")
        if any(isinstance(key, int) for key in path):
            raise Uneditable(
                block.line_of(values or block.root), f"{show_path(path)} is in a list that is made elsewhere"
            )
        item = f"yamlencode({literal(nested(path, value))})"
        entries = block.root.get("set")
        if listed := self._list():
            block.append(listed, item)
        elif values and values.calls("concat") and values.items[1:]:
            block.append(values, f"[{item}]")
        elif values:
            block.replace(values, f"concat({values.text}, [{item}])")
        elif entries and entries.kind == "tuple":
            block.append(entries, literal({"name": show_path(path), "value": value}))
        else:
            block.append(block.root, f"values = [{item}]")

    def add(self, path: KeyPath, value: str) -> None:
        last = list(self._values_layers())[-1:]
        if last and last[0].change and not last[0].place:
            last[0].change(path, value)
        else:
            self._append(path, value)

    def release(self, label: str) -> Release:
        root = self._block.root
        names = list(dict.fromkeys(filter(None, (label, _local_text(root.get("name")), f"helm_release.{label}"))))
        chart, repository, version = (_local_text(root.get(key)) for key in ("chart", "repository", "version"))
        source = ChartSource(chart, repository or None) if chart else None
        return Release(names, self._block.line_of(root), self.layers, self.add, source, version)


class Terraform:
    def __init__(self, text: str, read: ReadValues, other_types: Collection[str] = ()) -> None:
        self.releases: list[Release] = []
        # The resources of the other types: each one's type, label and block.
        self.others: list[tuple[str, str, Block]] = []
        self._parts: list[str | Block] = []
        position, newline = 0, newline_of(text)
        # Each block is parsed again by itself, so the tree of the whole file is not kept.
        for labels, first, end in [
            (labels_of(each), each.start, each.end) for each in parse(text) if each.kind == "block"
        ]:
            if (
                len(labels) == 3
                and labels[0] == "resource"
                and (labels[1] == "helm_release" or labels[1] in other_types)
            ):
                start = max(position, line_start(text, first))
                block = Block(text[start:end], text.count("\n", 0, start) + 1, newline)
                self._parts += [text[position:start], block]
                if labels[1] == "helm_release":
                    self.releases.append(_Resource(block, read).release(labels[2]))
                else:
                    self.others.append((labels[1], labels[2], block))
                position = end
        self._parts.append(text[position:])

    def pack(self) -> None:
        for part in self._parts:
            if isinstance(part, Block):
                part.pack()

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self._parts)
