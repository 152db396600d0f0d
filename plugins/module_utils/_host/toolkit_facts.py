"""What is installed of NVIDIA's container toolkit, and how it is set up."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._tree import Json
from .packages import installed_versions
from .system import run, text_of, which

_TOOLKIT_CONFIG = "/etc/nvidia-container-runtime/config.toml"


def _injection_settings(config: str) -> Json:
    def setting(key: str, default: str) -> str:
        found = re.search(rf"""(?m)^\s*["']?{key}["']?\s*=\s*["']?([\w-]+)""", config)
        return found[1] if found else default

    return {
        "mode": setting("mode", "auto"),
        "accepts_envvar": setting("accept-nvidia-visible-devices-envvar-when-unprivileged", "true") == "true",
        "accepts_volume_mounts": setting("accept-nvidia-visible-devices-as-volume-mounts", "false") == "true",
    }


def toolkit() -> Json:
    runtime = which("nvidia-container-runtime")
    found = re.search(r"Runtime version (\d+\.\d+(?:\.\d+)?)", run(runtime, "--version")[1]) if runtime else None
    installed = {"runtime": runtime, "version": found[1] if found else None, "packages": installed_versions()}
    return {**installed, **_injection_settings(text_of(_TOOLKIT_CONFIG))}


def cdi_specs() -> list[Json]:
    specs = []
    for path in sorted(path for folder in ("/etc/cdi", "/var/run/cdi") for path in Path(folder).glob("*")):
        text = text_of(path) if path.suffix in (".yaml", ".json") else ""
        if kind := re.search(r"""["']?kind["']?\s*:\s*["']?([\w.-]*nvidia\.com/[\w.-]+)""", text):
            host_paths = set(re.findall(r"""hostPath["']?\s*:\s*["']?(/[^\s"',]+)""", text))
            missing = sorted(each for each in host_paths if not os.path.exists(each))
            specs.append({"path": str(path), "kind": kind[1], "missing_paths": missing})
    return specs
