#!/usr/bin/python3
"""Stand-in for k3s and RKE2: at each start it detects runtimes, writes containerd's config, and runs containerd.

Install it as k3s or rke2. Of Go's templates it knows only the inclusion of "base".
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

NAME = Path(sys.argv[0]).name
PLUGIN = 'plugins."io.containerd.grpc.v1.cri".containerd'
RUNTIMES = {"nvidia": "nvidia-container-runtime", "nvidia-cdi": "nvidia-container-runtime.cdi"}

settings = {"data-dir": f"/var/lib/rancher/{NAME}"}
for file in [
    *Path("/etc/rancher", NAME).glob("config.yaml"),
    *sorted(Path("/etc/rancher", NAME).glob("config.yaml.d/*")),
]:
    settings.update(re.findall(r'(?m)^([\w-]+): "?([^"\n]+)', file.read_text()))
settings.update(zip((flag.lstrip("-") for flag in sys.argv[2::2]), sys.argv[3::2], strict=True))

search_path = f"/usr/local/nvidia/toolkit:{os.environ['PATH']}"
found = {name: path for name, program in RUNTIMES.items() if (path := shutil.which(program, path=search_path))}
base = "version = 2\n"
if default := settings.get("default-runtime"):
    if default not in found:
        sys.exit(f'level=fatal msg="default runtime {default} was not found"')
    base += f'[{PLUGIN}]\ndefault_runtime_name = "{default}"\n'
for name, path in {"runc": "", **found}.items():
    base += f'[{PLUGIN}.runtimes.{name}]\nruntime_type = "io.containerd.runc.v2"\n'
    base += f'[{PLUGIN}.runtimes.{name}.options]\nBinaryName = "{path}"\nSystemdCgroup = true\n'

data = Path(settings["data-dir"])
config, template = data / "agent/etc/containerd/config.toml", data / "agent/etc/containerd/config.toml.tmpl"
binary = data / ("data/current/bin/containerd" if NAME == "k3s" else "bin/containerd")
log = data / "agent/containerd/containerd.log"
for path in (config, binary, log):
    path.parent.mkdir(parents=True, exist_ok=True)
config.write_text(template.read_text().replace('{{ template "base" . }}', base) if template.exists() else base)
if not binary.exists():
    binary.symlink_to("/usr/bin/containerd")

places = ["-a", "/run/k3s/containerd/containerd.sock", "--state", "/run/k3s/containerd", "--root", log.parent]
with log.open("a") as output:
    sys.exit(subprocess.call(["setpriv", "--pdeathsig", "KILL", binary, "-c", config, *places], stderr=output))
