"""Runs one module for each line of input, in a fork. Importing the libraries anew would be most of a test's time."""

import gc
import importlib
import json
import os
import runpy
import sys
import tempfile
from pathlib import Path

PLUGINS = "ansible_collections.gpuops.runtime.plugins"
LIBRARIES = ("kubernetes.client.rest", "kubernetes.config", "kubernetes.utils.quantity")


def _import_ahead():
    folder = Path(__file__).parents[2] / "plugins"
    own = (".".join(path.relative_to(folder).with_suffix("").parts) for path in folder.glob("module_utils/**/*.py"))
    for name in (*LIBRARIES, *(f"{PLUGINS}.{each}" for each in own)):
        importlib.import_module(name)
    # Or each fork would copy all of it, to look for garbage.
    gc.freeze()


def _become_module(request, files):
    os.environ.clear()
    os.environ.update(request["environment"])
    for descriptor, file in enumerate(files):
        os.dup2(file.fileno(), descriptor)
    sys.stdin = open(0)  # noqa: SIM115
    runpy.run_module(f"{PLUGINS}.modules.{request['name']}", run_name="__main__")


_import_ahead()
for line in sys.stdin:
    request = json.loads(line)
    files = [tempfile.TemporaryFile("w+") for _ in range(3)]  # noqa: SIM115
    json.dump({"ANSIBLE_MODULE_ARGS": request["arguments"]}, files[0])
    files[0].seek(0)
    if not (child := os.fork()):
        _become_module(request, files)
        sys.exit()
    os.waitpid(child, 0)
    for file in files:
        file.seek(0)
    print(json.dumps([file.read() for file in files[1:]]), flush=True)
