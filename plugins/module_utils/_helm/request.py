"""What is asked of a release."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._base.tree import KeyPath
from .._model.owners import ReleaseName
from .._model.snapshot import ABANDONED_AFTER_SECONDS
from .chart import ChartSource


@dataclass(frozen=True)
class ReleaseRequest:
    release: ReleaseName
    paths: Sequence[KeyPath] = ()
    source: ChartSource | None = None
    # True to turn to the source only if the stored chart will not do.
    source_is_fallback: bool = False
    recover_pending: bool = False
    recover_pending_after: int = ABANDONED_AFTER_SECONDS
    # Whether to patch the live objects where values cannot do it safely, and what a message calls that switch.
    may_patch: bool = False
    fallback_switch: str = "fallback"
    # Whether to patch them also where values could do it, if a patch outlives the owner's next upgrade.
    prefers_patch: bool = False
    # True where the same run puts the class into the user's own values.
    is_kept_at_source: bool = False
    # The kind and name of each workload that must stay as it is.
    spared: Collection[tuple[str, str]] = ()
