"""A part of a YAML file that can be read and changed."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ...module_utils._base.tree import KeyPath, children, dig
from ...module_utils._yaml.document import Document


class Place:
    __slots__ = ("_document", "base", "file", "outer")

    def __init__(self, document: Document, base: KeyPath = (), file: str = "", outer: Place | None = None) -> None:
        """`outer` is the string that holds the document, where it is YAML within YAML."""
        self._document, self.base, self.file, self.outer = document, base, file, outer

    @property
    def document(self) -> Document:
        # Another place in the same string may have changed it.
        if self.outer and (self.outer.data or "") != self._document.text:
            self._document = self.outer.document.embedded(self.outer.base)
        return self._document

    @property
    def outermost(self) -> Place:
        return self.outer.outermost if self.outer else self

    @property
    def identity(self) -> Hashable:
        return self.outer.identity if self.outer else self._document, self.base

    @property
    def data(self) -> Any:
        whole = (self.document if self.outer else self._document).data
        return dig(whole, *self.base) if self.base else whole

    def text(self, *keys: str | int) -> str:
        value = dig(self.data, *keys, default="")
        return "" if isinstance(value, dict | list) else str(value)

    def line(self, *keys: str | int) -> int:
        return self.document.line_of((*self.base, *keys))

    def below(self, *keys: str | int) -> Place:
        return Place(self.document, (*self.base, *keys), self.file, self.outer)

    def items(self, *keys: str | int) -> list[Place]:
        return [self.below(*keys, key) for key, _ in children(dig(self.data, *keys))]

    def embedded(self, *keys: str | int) -> Place:
        """Return the YAML that a string holds."""
        string = self.below(*keys)
        return Place(string.document.embedded(string.base), (), self.file, string)

    def _save(self, document: Document) -> None:
        if self.outer:
            around = self.outer.document
            around.embed(self.outer.base, document)
            self.outer._save(around)

    def change(self, path: KeyPath, value: Any, keep: int = 0) -> None:
        """Set a value, or remove it for None."""
        document = self.document
        if value is None:
            document.remove((*self.base, *path), keep)
        else:
            document.set((*self.base, *path), value)
        self._save(document)
