"""The benchmark that needs only a folder."""

import multiprocessing
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import yaml

from lab.cache import CHECKOUT
from lab.shell import say
from support.folders import FILLERS, contents, fill, run_on, write

from .measure import ROUNDS

APP = contents(CHECKOUT / "tests/cases/repositories/flux-chartref-per-app/before/kubernetes/apps/media/jellyfin")
MANIFEST = (CHECKOUT / "tests/cases/repositories/scripts-and-manifests/before/manifests/chat.yaml").read_text()
FILE_COUNT, GPU_EVERY = 5_000, 10


def _repository(folder, file_count):
    """Write Flux apps of five files, each with a release and a Deployment. Return how many edits that takes."""
    files = {**APP, "app/worker.yaml": MANIFEST}
    files["app/kustomization.yaml"] += "  - worker.yaml\n"
    numbers = range(file_count // len(files))
    for number in numbers:
        name, resource = f"app-{number}", "memory" if number % GPU_EVERY else "nvidia.com/gpu"
        own = {path: text.replace("jellyfin", name).replace("nvidia.com/gpu", resource) for path, text in files.items()}
        write(folder / "kubernetes/apps/media" / name, own)
    return 2 * len(numbers[::GPU_EVERY])


def _seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _measured(file_count):
    """Return the seconds of a bare parse, and of a run that makes its edits."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, rounds = Path(scratch, "repository"), []
        os.environ["XDG_STATE_HOME"] = scratch
        edit_count = _repository(folder, file_count)
        paths = list(folder.rglob("*.yaml"))

        def parse():
            for path in paths:
                list(yaml.load_all(path.read_bytes(), yaml.CSafeLoader))

        def edit():
            assert len(run_on(folder).edits) == edit_count

        for number in range(ROUNDS):
            say(f"{file_count:,} files: round {number + 1} of {ROUNDS}")
            rounds.append((_seconds(parse), _seconds(edit)))
            run_on(folder, state="absent")
    return map(statistics.median, zip(*rounds, strict=True))


def sources():
    parse, ours = _measured(FILE_COUNT)
    yield (
        f"Edit a repository of {FILE_COUNT:,} files",
        f"libyaml alone: {parse:.1f} s",
        f"{ours:.1f} s",
        f"{ours / parse:.1f}x the parse",
    )
    parse, tenfold = _measured(FILE_COUNT * 10)
    yield (
        f"Edit a repository of {FILE_COUNT * 10:,} files",
        f"libyaml alone: {parse:.1f} s",
        f"{tenfold:.1f} s",
        f"{tenfold / ours:.1f}x a tenth",
    )


def _peak_of_run(folder):
    run_on(folder)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def largest_folder():
    for filler in FILLERS:
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool,
        ):
            say(f"64 MiB of {filler}")
            fill(Path(scratch), filler, 64, 1024 * 1024)
            start = time.perf_counter()
            peak = pool.submit(_peak_of_run, scratch).result()
            yield f"Read 64 MiB of {filler}", "", f"{time.perf_counter() - start:.0f} s, {peak} MB", ""
