"""Add the simulated GPU to an OCI bundle whose environment has NVIDIA_VISIBLE_DEVICES."""

import json
import sys

with open(sys.argv[1]) as file:
    bundle = json.load(file)
environment = dict(entry.split("=", 1) for entry in bundle["process"].get("env", []))
if environment.get("NVIDIA_VISIBLE_DEVICES", "") not in ("", "void", "none"):
    device = {"path": "/dev/nvidia0", "type": "c", "major": 195, "minor": 0, "fileMode": 0o666}
    bundle["linux"].setdefault("devices", []).append(device)
    with open(sys.argv[1], "w") as file:
        json.dump(bundle, file)
