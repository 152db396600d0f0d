"""Running a program that must not be cut off while it writes."""

from __future__ import annotations

import contextlib
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .._base.scratch import KEEP_ALIVE

_LONGEST_RUN_SECONDS = 600
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def _stopping_afterwards() -> Iterator[None]:
    received: list[int] = []
    before = [signal.signal(number, lambda got, _: received.append(got)) for number in _STOP_SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_STOP_SIGNALS, before):
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def run_program(
    command: Sequence[str], environment: Mapping[str, str], folder: Path, to_the_end: bool, text: str = ""
) -> tuple[int, str, str]:
    """Give the program the text as its input. Return the exit status, the output and the errors.

    With `to_the_end`, Ctrl-C takes effect only afterwards. The program has a session of its own and writes to files,
    so it ends well even if this process is killed.
    """
    with contextlib.ExitStack() as stack:
        given, output, errors = (
            stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")) for _ in range(3)
        )
        given.write(text)
        given.seek(0)
        if to_the_end:
            stack.enter_context(_stopping_afterwards())
        process = stack.enter_context(
            subprocess.Popen(
                command,
                stdin=given,
                stdout=output,
                stderr=errors,
                env=environment,
                cwd=folder,
                start_new_session=to_the_end,
                pass_fds=KEEP_ALIVE if to_the_end else (),
            )
        )
        # After a timeout. SIGKILL would leave a release pending, which locks it.
        stack.callback(process.terminate)
        status = process.wait(_LONGEST_RUN_SECONDS)
        output.seek(0)
        errors.seek(0)
        return status, output.read(), errors.read()
