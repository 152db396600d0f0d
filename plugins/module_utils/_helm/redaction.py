"""Keeping a release's values and Secrets out of Helm's errors."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Collection, Iterable, Iterator

from .._base.redaction import HIDDEN, masked
from .._base.tree import Json, walk
from .._kube.transport import without_echo
from .manifest import secret_text

_SHORTEST = 3
# From this length, a value is hidden inside longer words too.
_DISTINCTIVE = 8
_HIDDEN = "***"
_WORD = re.compile(r"[^\s\"'`()\[\]{}<>,:]+")
# From here on, the text is a template's own, or quotes what a template has printed.
_SAID_BY_TEMPLATE = re.compile(r"execution error at \([^)]*\): |error calling \w+: |error converting YAML to JSON: ")
# Words that Go and its YAML parser put there.
_OF_ERRORS = (
    "a allowed an anchor any are block cannot character context could did end error escape expected file find for "
    "found function got in indentation indicator invalid is key line map mapping nil no not of parsing pointer quoted "
    "scalar start stream such syntax tab template that this to token type unexpected unknown unmarshal value values "
    "while wrong yaml"
)


def texts_in(values: object) -> Iterator[str]:
    for _, value in walk(values):
        if isinstance(value, (str, int, float)) and not isinstance(value, bool):
            yield str(value)


def texts_of_secret(secret: Json) -> Iterator[str]:
    yield from texts_in([secret.get("data"), secret.get("stringData")])
    yield from map(secret_text, texts_in(secret.get("data")))


def _spellings(secret: str) -> set[str]:
    encoded = base64.b64encode(secret.encode(errors="replace")).decode()
    lines = (line.strip() for line in secret.splitlines())
    return {secret, encoded, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], *lines}


def _is_part_of(word: str, secrets: Iterable[str]) -> bool:
    """Say whether a word is a secret or a piece of one, in any letter case, forwards or backwards."""
    folded = word.casefold().rstrip(".")
    return len(folded) >= _DISTINCTIVE // 2 and any(folded in each or folded[::-1] in each for each in secrets)


def redacted(message: str, secrets: Collection[str], chart_text: str = "") -> str:
    """A template can change a secret past recognition. So of what it says, only the words of its own text stay."""
    spellings = {each for secret in secrets if len(secret) >= _SHORTEST for each in _spellings(secret)}
    for each in sorted((each for each in spellings if len(each) >= _SHORTEST and each in message), key=len)[::-1]:
        pattern = re.escape(each) if len(each) >= _DISTINCTIVE else rf"(?<!\w){re.escape(each)}(?!\w)"
        message = re.sub(pattern, _HIDDEN, message)
    message = re.sub(r'(Invalid value: |Unsupported value: )"(?:\\.|[^"\\])*"', rf"\1{_HIDDEN}", message)
    message = re.sub(r"(?s)(map\[.*\]|map\[string\]interface \{\}\{.*\}|\{\\?\".*\})", _HIDDEN, message)
    said = _SAID_BY_TEMPLATE.search(message)
    start = said.end() if said else len(message)
    public = {word.strip(".") for word in _WORD.findall(f"{_OF_ERRORS} {chart_text}")}
    single_words = [secret.casefold() for secret in secrets if secret.isalnum()]

    def unless_public(found: re.Match[str]) -> str:
        is_line_number = found[0].isdigit() and message.endswith("line ", 0, found.start())
        if found[0].strip(".") in public or is_line_number:
            return found[0]
        return _HIDDEN if found.start() >= start or _is_part_of(found[0], single_words) else found[0]

    return masked(without_echo(_WORD.sub(unless_public, message))).replace(HIDDEN, _HIDDEN)
