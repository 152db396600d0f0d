"""Everything that planning a handler needs from a host, read in one go."""

from __future__ import annotations

import os
from collections.abc import Sequence

from .._tree import Json
from . import cri
from .distributions import DETECTED_HANDLERS, K0S_DROP_IN, KUBEADM
from .files import orphan_drop_ins, read_config, read_text
from .live import summarise
from .runtime import OPERATOR_TOOLKIT, Runtime
from .system import SEARCH_PATH, units, which

_TEMPLATES = ("config-v3.toml.tmpl", "config.toml.tmpl")


def journal_path(state_dir: str) -> str:
    return f"{state_dir}/containerd.json"


def default_runtime_file(runtime: Runtime) -> str:
    return f"{runtime.node.settings}.d/90-gpuops-runtime.yaml"


def editable_files(runtime: Runtime) -> dict[str, str | None]:
    if runtime.method == "detect":
        return {default_runtime_file(runtime): read_text(default_runtime_file(runtime))}
    return read_config(K0S_DROP_IN) if runtime.method == "drop-in" else runtime.config_files()


def live_state(runtime: Runtime) -> tuple[Json | None, str]:
    """Return the summary of what the daemon has loaded, or why there is none."""
    try:
        return summarise(cri.loaded_config(runtime.socket)), ""
    except cri.CriDown as error:
        return None, str(error)


def orphans(runtime: Runtime) -> list[str]:
    loaded = list(runtime.config_files())
    folders = [os.path.dirname(runtime.config)]
    if runtime.node.distribution is not KUBEADM:
        folders.append(os.path.dirname(KUBEADM.config))
        # Docker's containerd may run beside the distribution's, and load them.
        if any(unit.running for unit in units("containerd").values()):
            loaded += read_config(KUBEADM.config)
    return orphan_drop_ins(folders, loaded)


def is_kubespray() -> bool:
    return os.path.exists("/etc/kubernetes/kubelet.env") and os.path.exists("/etc/containerd/cri-base.json")


def _executables(named: Sequence[str]) -> list[str]:
    folders = (*SEARCH_PATH, OPERATOR_TOOLKIT)
    usual = [os.path.join(folder, program) for program in DETECTED_HANDLERS.values() for folder in folders]
    return [path for path in (*usual, *DETECTED_HANDLERS.values(), *named) if which(path)]


def template(runtime: Runtime) -> Json | None:
    for name in _TEMPLATES if runtime.method == "detect" else ():
        path = os.path.join(os.path.dirname(runtime.config), name)
        if (text := read_text(path)) is not None:
            return {"path": path, "text": text}
    return None


def survey(runtime: Runtime, state_dir: str, binaries: Sequence[str]) -> Json:
    """The result holds whole config files, and so perhaps secrets."""
    facts: Json = {
        "distribution": runtime.node.distribution.name,
        "method": runtime.method,
        "config_path": runtime.config,
        "socket": runtime.socket,
        "service": runtime.unit and runtime.unit.name,
        "hands_off": runtime.hands_off,
    }
    if runtime.hands_off:
        return facts
    live, cri_error = live_state(runtime)
    return {
        **facts,
        "version": runtime.version,
        "files": list(editable_files(runtime).items()),
        "journal": [journal_path(state_dir), read_text(journal_path(state_dir))],
        "template": template(runtime),
        "default_setting": runtime.node.setting("default-runtime"),
        "default_without_ours": runtime.node.setting("default-runtime", ignoring=default_runtime_file(runtime)),
        "live": live,
        "cri_error": cri_error,
        "sandboxes": [list(sandbox) for sandbox in cri.running_sandboxes(runtime.socket)] if live else [],
        "service_state": runtime.unit and runtime.unit.state,
        "kill_mode": runtime.unit and runtime.unit.kill_mode,
        "executables": _executables(binaries),
        "orphans": orphans(runtime),
        "kubespray": is_kubespray(),
    }
