"""The service that repeats a refresh of the devices at each boot, which empties /dev and may bring a new driver."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable

from ..os.files import read_text
from ..os.store import dump_record, load_record, replace_files

NAME = "gpuops-nvidia-devices.service"
_UNIT_PATH = f"/etc/systemd/system/{NAME}"
_ENABLED_PATH = f"/etc/systemd/system/multi-user.target.wants/{NAME}"
# Nothing requires it, so a failure or a timeout here keeps no node from starting.
_UNIT = """\
[Unit]
Description=Links in /dev/char and CDI specs for NVIDIA's devices, from gpuops.runtime
After=local-fs.target systemd-modules-load.service nvidia-persistenced.service
Before=kubelet.service k3s.service k3s-agent.service rke2-server.service rke2-agent.service k0sworker.service

[Service]
Type=oneshot
TimeoutStartSec=60
ExecStart=/bin/sh {script}

[Install]
WantedBy=multi-user.target
"""
_SCRIPT = r"""# Written by gpuops.runtime. The playbook remove deletes it.
# The device files appear only at their first use.
nvidia-smi -L
nvidia-modprobe -u -c 0
mkdir -p /dev/char
for device in /dev/nvidia*; do
  [ -c "$device" ] || continue
  link=/dev/char/$(printf '%d:%d' $(stat -c '0x%t 0x%T' "$device"))
  [ -L "$link" ] || ln -s "$device" "$link"
done

# A spec that still fits stays as it is, and so does one that someone has deleted from a lasting folder.
is_stale() {
  case "$1" in /run/* | /var/run/*) [ -e "$1" ] || return 0 ;; esac
  grep -Eos 'hostPath"?: *"?/[^", ]+' "$1" | grep -o '/.*' |
    while read -r path; do [ -e "$path" ] || echo "$path"; done | grep -q .
}

refresh() {
  is_stale "$1" || return 0
  new=$(mktemp -d)
  if nvidia-ctk cdi generate --output="$new/${1##*/}"; then
    [ ! -e "$1" ] || cp -p "$1" "${0%/*}/before-boot-${1##*/}"
    install -D -m 644 "$new/${1##*/}" "$1"
  fi
  rm -r "$new"
}
"""


def _paths(state_dir: str) -> tuple[str, str]:
    return f"{state_dir}/devices.sh", f"{state_dir}/devices.json"


def install_service(state_dir: str, specs: Iterable[str]) -> None:
    """systemd finds it at the next boot. A reload now could cut running pods off their GPUs."""
    script, record = _paths(state_dir)
    kept = sorted({*load_record(record, read_text(record)).get("cdi_specs", ()), *specs})
    calls = "".join(f"refresh {shlex.quote(path)}\n" for path in kept)
    files = {script: _SCRIPT + calls, record: dump_record({"cdi_specs": kept})}
    # One that is there may have been edited, disabled or masked.
    is_new = not os.path.lexists(_UNIT_PATH)
    replace_files({**files, _UNIT_PATH: _UNIT.format(script=script)} if is_new else files)
    if is_new and not os.path.lexists(_ENABLED_PATH):
        os.makedirs(os.path.dirname(_ENABLED_PATH), exist_ok=True)
        os.symlink(_UNIT_PATH, _ENABLED_PATH)


def remove_service(state_dir: str, check_mode: bool) -> list[str]:
    """Return a line for each change."""
    present = [path for path in (_ENABLED_PATH, _UNIT_PATH, *_paths(state_dir)) if os.path.lexists(path)]
    if not check_mode:
        replace_files(dict.fromkeys(present))
    return [f"{path}: deleted" for path in present]
