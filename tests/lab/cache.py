"""The download and build cache: the only place outside the checkout where the lab keeps files."""

import contextlib
import fcntl
import hashlib
import os
import shutil
from pathlib import Path

from .shell import say

LAB = Path(__file__).resolve().parent
CHECKOUT = LAB.parent.parent
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("LAB_CACHE") or _USER_CACHE / "gpuops-runtime").resolve()


def fingerprint(*inputs):
    """Hash values, and for a path the files under it."""
    digest = hashlib.sha256()
    for item in inputs:
        if not isinstance(item, Path):
            digest.update(repr(item).encode())
            continue
        for path in [item] if item.is_file() else sorted(item.rglob("*")):
            if path.is_file():
                digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:12]


@contextlib.contextmanager
def lock(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f".{name}.lock", "w") as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another run to finish with {name}")
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def built(name, inputs, build):
    """Return the folder that build(folder) filled, building it again when the inputs differ."""
    folder = CACHE / f"{name}-{fingerprint(*inputs)}"
    done = folder / ".done"
    if not done.exists():
        with lock(name):
            if not done.exists():
                say(f"Preparing {name} (kept in the cache)")
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                done.touch()
    return folder
