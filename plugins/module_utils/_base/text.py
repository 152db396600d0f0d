"""Wording for messages."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


def join_first(items: Iterable[object], limit: int = 5) -> str:
    """Join the first few items for a message."""
    names = [str(item) for item in items]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def shorten(output: str, limit: int = 600) -> str:
    """Shorten a program's output for a message."""
    text = output.strip()
    return text if len(text) <= limit else f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"


def one_line(text: str) -> str:
    """Text from hosts and clusters must not end a comment in a fix, or steer a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def did_you_mean(given: str, known: Iterable[str]) -> str:
    """Return the question, after a space, or nothing if no name is close."""
    return "".join(f" Did you mean {each}?" for each in difflib.get_close_matches(given, sorted(known), n=1))
