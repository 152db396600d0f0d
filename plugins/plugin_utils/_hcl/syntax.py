"""Parsing HCL, and reading the values that are written out in it."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...module_utils._base.errors import Uneditable
from ...module_utils._yaml.syntax import DEEPEST_NESTING

if TYPE_CHECKING:
    import tree_sitter

# Nodes that only wrap their one child.
_WRAPPERS = ("expression", "collection_value", "literal_value", "template_expr")
# Nodes whose children are spliced into their parent.
_GROUPS = ("body", "function_arguments")
_OPENING = ("{", "[", "(")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)


@dataclass(frozen=True)
class Expression:
    """A value that only Terraform can work out."""

    source: str


@dataclass(slots=True)
class HclNode:
    kind: str
    start: int
    end: int
    source: str = field(repr=False)
    children: list[HclNode] = field(default_factory=list)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def items(self) -> list[HclNode]:
        """Return the entries of a block, an object or a tuple, or the arguments of a call."""
        opening = self.opening
        inside = [child for child in self.children if opening.end <= child.start < self.end - 1]
        return [child for child in inside if child.kind not in (",", "comment")]

    @property
    def opening(self) -> HclNode:
        return next(child for child in self.children if child.text in _OPENING)

    @property
    def name(self) -> Any:
        """Return the key of an entry, the type of a block, or the function of a call."""
        first = self.children[0]
        return first.text if first.kind in ("identifier", "variable_expr") else value_of(first)

    @property
    def value(self) -> HclNode:
        return self.children[-1]

    def entry(self, name: str | int) -> HclNode | None:
        """Return the attribute or object entry of this name, or the tuple item at this index."""
        if self.kind == "tuple":
            return dict(enumerate(self.items)).get(name) if isinstance(name, int) else None
        entries = self.items if self.kind in ("block", "object") else []
        return next((each for each in entries if each.kind != "block" and each.name == name), None)

    def get(self, name: str | int) -> HclNode | None:
        entry = self.entry(name)
        return entry.value if entry and self.kind != "tuple" else entry

    def calls(self, function: str) -> bool:
        return (
            self.kind == "function_call"
            and self.name == function
            and self.items[-1:] != []
            and "ellipsis" not in [each.kind for each in self.items]
        )

    def walk(self) -> Iterator[HclNode]:
        yield self
        for child in self.children:
            yield from child.walk()


@functools.cache
def _parser() -> tree_sitter.Parser:
    import tree_sitter
    import tree_sitter_hcl

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_hcl.language()))


def _first_error(node: tree_sitter.Node) -> int:
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return node.start_point[0] + 1


def _children(node: tree_sitter.Node) -> Iterator[tree_sitter.Node]:
    """`node.children` would keep every node that was visited in memory."""
    cursor = node.walk()
    has_more = cursor.goto_first_child()
    while has_more and cursor.node:
        yield cursor.node
        has_more = cursor.goto_next_sibling()


def _converted(node: tree_sitter.Node, source: str, depth: int) -> HclNode:
    if depth > DEEPEST_NESTING:
        raise Uneditable(node.start_point[0] + 1, f"this is nested past the limit of {DEEPEST_NESTING} levels")
    while node.type in _WRAPPERS and node.child_count == 1:
        node = next(_children(node))
    children = []
    for child in _children(node):
        for each in _children(child) if child.type in _GROUPS else [child]:
            children.append(_converted(each, source, depth + 1))
    return HclNode(node.type, node.start_byte, node.end_byte, source, children)


def parse(text: str) -> list[HclNode]:
    """Return the blocks and attributes at the top of a text."""
    # One byte for each character keeps positions the same. The grammar predates provider::name::function().
    masked = re.sub(r"(?<=\w)::(?=\w+(::\w+)?\()", "__", re.sub(r"[^\x00-\x7f]", "x", text))
    root = _parser().parse(masked.encode()).root_node
    if root.has_error:
        raise Uneditable(_first_error(root), "this is not valid HCL")
    return [node for node in _converted(root, text, 0).children if node.kind != "comment"]


def _string(node: HclNode) -> str | Expression:
    try:
        return str(json.loads(node.text.replace("$${", "${").replace("%%{", "%{"), strict=False))
    except ValueError:
        return Expression(node.text)


def value_of(node: HclNode | None) -> Any:
    if node is None:
        return None
    if node.kind == "object":
        return {entry.name: value_of(entry.value) for entry in node.items}
    if node.kind == "tuple":
        return [value_of(item) for item in node.items]
    if node.kind == "string_lit":
        return _string(node)
    if node.kind in ("bool_lit", "null_lit") or re.fullmatch(r"0|[1-9]\d{0,17}", node.text):
        return json.loads(node.text)
    return Expression(node.text)


def key_text(key: str) -> str:
    # As a first key, the word "for" would begin an expression.
    return key if _IDENTIFIER.fullmatch(key) and key not in ("for", "null", "true", "false") else literal(key)


def literal(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key_text(key)} = {literal(child)}' for key, child in value.items())} }}"
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")
