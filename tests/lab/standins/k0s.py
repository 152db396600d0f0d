#!/usr/bin/python3
"""Stand-in for k0s: merges its drop-ins over its defaults, and restarts containerd when that folder changes."""

import json
import subprocess
import time
import tomllib
from pathlib import Path

DROP_INS = Path("/etc/k0s/containerd.d")
RUNC = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": True}}
DEFAULTS = {"version": 2, "plugins": {"io.containerd.grpc.v1.cri": {"containerd": {"runtimes": {"runc": RUNC}}}}}


def flat(table, prefix=""):
    pairs = {}
    for key, value in table.items():
        name = prefix + json.dumps(key)
        pairs |= flat(value, f"{name}.") if isinstance(value, dict) else {name: json.dumps(value)}
    return pairs


def contents():
    return {file: file.read_text() for file in sorted(DROP_INS.iterdir())}


while True:
    seen, merged = contents(), flat(DEFAULTS)
    for text in seen.values():
        merged |= flat(tomllib.loads(text))
    Path("/run/k0s").mkdir(exist_ok=True)
    Path("/run/k0s/containerd-cri.toml").write_text("".join(f"{key} = {value}\n" for key, value in merged.items()))
    places = ["-a", "/run/k0s/containerd.sock", "--state", "/run/k0s/containerd", "--root", "/var/lib/k0s/containerd"]
    command = ["/var/lib/k0s/bin/containerd", "-c", "/etc/k0s/containerd.toml", *places]
    with subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command]) as containerd:
        while contents() == seen:
            time.sleep(1)
        containerd.terminate()
