"""The facts of a host that users may see. They hold no secrets."""

from __future__ import annotations

import os

from .._errors import Failure
from .._tree import Json, dig
from . import gpu
from .configured import configured, describe_file, template_fault
from .runtime import Runtime
from .survey import live_state, orphans, template
from .system import which
from .toolkit_facts import cdi_specs, toolkit


def _file_facts(runtime: Runtime) -> Json:
    files, custom = runtime.config_files(), template(runtime)
    handlers, config_error = (None, "") if runtime.hands_off else configured(runtime, files)
    described = [describe_file(path, text) for path, text in files.items() if text is not None]
    return {
        "config_files": [file["path"] for file in described],
        "files": described,
        "configured": handlers,
        "config_error": config_error,
        "orphans": orphans(runtime),
        "template_fault": template_fault(custom["path"], custom["text"], "nvidia") if custom else "",
    }


def _containerd(runtime: Runtime) -> Json:
    live, cri_error = live_state(runtime)
    errors = [cri_error] if cri_error else []
    try:
        files = _file_facts(runtime)
    except Failure as error:
        files = {"config_files": [], "files": [], "orphans": [], "configured": None}
        files.update(config_error="", template_fault="")
        errors.append(str(error))
    binaries = {handler["binary"] for handler in dig(live, "handlers", default={}).values()}
    return {
        "version": runtime.version,
        "socket": runtime.socket,
        "service": runtime.unit and runtime.unit.name,
        "live": live,
        "missing_binaries": sorted(binary for binary in binaries if binary and not which(binary)),
        "hands_off": runtime.hands_off,
        "errors": errors,
        **files,
    }


def host_facts(runtime: Runtime) -> Json:
    node, cards = runtime.node, gpu.gpus()
    return {
        "node_name": node.name,
        "distribution": node.distribution.name,
        "control_plane": os.path.exists(node.path(node.distribution.kubeconfig)),
        "gpus": cards,
        "driver": gpu.driver(cards),
        "fabric": gpu.fabric(),
        "unlinked_devices": gpu.unlinked_devices(),
        "toolkit": toolkit(),
        "cdi_specs": cdi_specs(),
        "containerd": _containerd(runtime),
    }
