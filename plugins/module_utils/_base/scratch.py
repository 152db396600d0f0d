"""Temporary folders for credentials and values, which go even if this process is killed."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator

# Each folder stays while any process holds its descriptor. A program that outlives this one is given them all.
KEEP_ALIVE: list[int] = []


@contextlib.contextmanager
def private_folder(prefix: str) -> Iterator[str]:
    """A shell in a session of its own waits for the end of a pipe, and then removes the folder."""
    reading, writing = os.pipe()
    with tempfile.TemporaryDirectory(prefix=prefix) as folder:
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; command -p rm -rf -- "$0"', folder],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        os.close(reading)
        KEEP_ALIVE.append(writing)
        try:
            yield folder
        finally:
            janitor.kill()
            janitor.wait()
            KEEP_ALIVE.remove(writing)
            os.close(writing)
