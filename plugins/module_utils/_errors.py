"""The errors that users read."""

from __future__ import annotations

from collections.abc import Iterable

from ansible.module_utils.basic import missing_required_lib

# The diagnosis tells by these words that a host was read without the right to.
NEEDS_ROOT = "so set become"
_PACKAGES = {"yaml": "PyYAML"}


class Failure(Exception):
    """Says what was found and what to do next. Modules show it as it is, with no traceback."""


class Uneditable(Failure):
    """A text cannot be edited safely."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(f"At line {line}, {reason}.")
        self.line, self.reason = line, reason


def missing_library(error: ImportError) -> str:
    package = (error.name or "").partition(".")[0]
    needed = missing_required_lib(_PACKAGES.get(package, package.replace("_", "-")))
    return f"{needed} The collection's requirements.txt lists all that the controller needs."


def some(items: Iterable[object], limit: int = 5) -> str:
    """Join the first few items for a message."""
    names = [str(item) for item in items]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def last_words(output: str, limit: int = 600) -> str:
    """Shorten a program's output for a message."""
    text = output.strip()
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
