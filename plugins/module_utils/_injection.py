"""Set-ups in which pods get their GPUs without a RuntimeClass."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ._kube.client import Client
from ._tree import Json, dig

HOST_FACTS_OPTION = {"type": "list", "elements": "dict", "default": []}


def operator_policies(client: Client) -> list[Json]:
    resource = client.preferred_resource("nvidia.com", "ClusterPolicy")
    return list(client.each(resource)) if resource else []


def _has_nvidia_default(host: Json) -> bool:
    live = dig(host, "containerd", "live", default={})
    binary = dig(live, "handlers", live.get("default", ""), "binary", default="")
    return bool(os.path.basename(binary).startswith("nvidia-container-runtime"))


def why_no_class_is_needed(policies: Sequence[Json], hosts: Sequence[Json]) -> str:
    if any(dig(policy, "spec", "cdi", "nriPluginEnabled") for policy in policies):
        return "The GPU Operator runs in NRI mode. It deletes the class, so pods that name it would be refused."
    if any(dig(policy, "spec", "cdi", "enabled") for policy in policies):
        return "The GPU Operator runs in CDI mode, in which pods get their GPUs without a class."
    if hosts and all(map(_has_nvidia_default, hosts)):
        return "NVIDIA's runtime is the default handler on every GPU host, so pods need no class."
    return ""
