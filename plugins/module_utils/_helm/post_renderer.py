"""A Helm post-renderer that swaps in the objects of a JSON file. It runs as a script, so it stands alone."""

from __future__ import annotations

import json
import re
import sys
from typing import Any


def to_yaml(value: Any) -> str:
    """Quote every string: Helm reads y, 1e3 and 0o7 as other types than PyYAML does."""
    import yaml

    dumper: Any = type("Dumper", (yaml.SafeDumper,), {"ignore_aliases": lambda *_: True})
    dumper.add_representer(str, lambda self, text: self.represent_scalar("tag:yaml.org,2002:str", text, '"'))
    return str(yaml.dump(value, Dumper=dumper, width=2**30, sort_keys=False))


def _identity(item: dict[str, Any]) -> list[str]:
    metadata = item.get("metadata") or {}
    return [
        str(part or "")
        for part in (item.get("apiVersion"), item.get("kind"), metadata.get("namespace"), metadata.get("name"))
    ]


def _swapped(document: str, replacements: list[dict[str, Any]]) -> str:
    import yaml

    item = yaml.load(document, yaml.BaseLoader)
    for replacement in replacements if isinstance(item, dict) else []:
        annotations = item.get("metadata", {}).get("annotations") or {}
        if _identity(replacement) == _identity(item) and "helm.sh/hook" not in annotations:
            # Helm 4 tracks an object's template in an annotation, and Helm 3 in a comment.
            if tracking := {
                key: value for key, value in annotations.items() if key.startswith("postrenderer.helm.sh/")
            }:
                replacement["metadata"]["annotations"] = {
                    **(replacement["metadata"].get("annotations") or {}),
                    **tracking,
                }
            return "".join(re.findall(r"(?m)^# Source: .*\n", document)) + to_yaml(replacement)
    return document


if __name__ == "__main__":
    with open(sys.argv[1], encoding="utf-8") as file:
        objects = json.load(file)
    documents = re.split(r"(?m)^---[ \t]*\n", sys.stdin.buffer.read().decode())
    sys.stdout.buffer.write("---\n".join(_swapped(document, objects) for document in documents).encode())
