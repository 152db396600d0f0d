"""What a task asks of a release, and the options that say it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._owners import ReleaseName
from .._tree import Json, KeyPath, parse_path
from .chart import ChartSource
from .pending import ABANDONED_AFTER_SECONDS

RELEASE_OPTIONS = {
    "release_name": {"type": "str"},
    "release_namespace": {"type": "str"},
    "values_paths": {"type": "list", "elements": "str"},
    "chart_ref": {"type": "str"},
    "chart_repo_url": {"type": "str"},
}
RELEASES_OPTION = {
    "type": "list",
    "elements": "dict",
    "options": {
        **RELEASE_OPTIONS,
        "release_name": {"type": "str", "required": True, "aliases": ["name"]},
        "release_namespace": {"type": "str", "required": True, "aliases": ["namespace"]},
    },
    "required_by": {"chart_repo_url": "chart_ref"},
}
RECOVERY_OPTIONS = {
    "recover_pending": {"type": "bool", "default": False},
    "recover_pending_after": {"type": "int", "default": ABANDONED_AFTER_SECONDS},
}


@dataclass(frozen=True)
class Wish:
    release: ReleaseName
    paths: Sequence[KeyPath] = ()
    source: ChartSource | None = None
    # True to turn to the source only if the stored chart will not do.
    source_is_fallback: bool = False
    recover_pending: bool = False
    recover_pending_after: int = 0

    @classmethod
    def from_options(cls, release: Json, options: Json) -> Wish:
        return cls(
            ReleaseName(release["release_namespace"], release["release_name"]),
            [parse_path(path) for path in release["values_paths"] or []],
            ChartSource.from_options(release),
            recover_pending=options["recover_pending"],
            recover_pending_after=options["recover_pending_after"],
        )
