"""Finding the container runtime that the kubelet uses, whatever else runs beside it."""

from __future__ import annotations

import base64
import binascii
import glob
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .._tree import Json
from . import cri
from .distributions import BUNDLED, K0S_MANAGED, KUBEADM, Distribution
from .files import read_config
from .system import (
    Unit,
    arguments_of,
    flag,
    link_target,
    processes_named,
    run,
    text_of,
    unit_led_by,
    units,
    which,
    yaml_setting,
)

OPERATOR_TOOLKIT = "/usr/local/nvidia/toolkit"
_OPERATOR_AT_WORK = ("/run/nvidia/toolkit/toolkit.pid", "/run/nvidia/validations/toolkit-ready")


@dataclass(frozen=True)
class Node:
    """The Kubernetes side of a host."""

    distribution: Distribution
    unit: Unit | None
    # Of the kubelet, or of the distribution's service.
    arguments: Sequence[str]

    @property
    def settings(self) -> str:
        named = flag(self.arguments, "--config", "-c") if self.distribution.settings else None
        return named or self.distribution.settings

    def setting(self, name: str, *short: str, ignoring: str = "") -> str | None:
        files = [self.settings, *sorted(glob.glob(f"{glob.escape(self.settings)}.d/*.y*ml"))] if self.settings else []
        return flag(self.arguments, f"--{name}", *short) or yaml_setting(
            [each for each in files if each != ignoring], name
        )

    def path(self, template: str) -> str:
        data_dir = self.setting("root-dir") if self.distribution is KUBEADM else self.setting("data-dir", "-d")
        return template.replace("{data}", data_dir or self.distribution.data_dir)

    @property
    def endpoint(self) -> str | None:
        """Return the socket that the kubelet was told to use, if it was told one."""
        endpoint = self.setting("container-runtime-endpoint") or flag(self.arguments, "--cri-socket")
        if self.distribution is KUBEADM and not endpoint:
            files = [flag(self.arguments, "--config") or self.path("{data}/config.yaml")]
            endpoint = yaml_setting(files, "containerRuntimeEndpoint")
        if "--docker" in self.arguments or self.setting("docker") == "true":
            return "/run/k3s/cri-dockerd/cri-dockerd.sock"
        return endpoint and endpoint[endpoint.find("/") :].replace("///", "/")

    @property
    def name(self) -> str:
        """Return the node's name, which the kubelet's client certificate states."""
        pem = re.search(r"(?s)BEGIN CERTIFICATE-+(.*?)-+END", text_of(self.path(self.distribution.kubelet_certificate)))
        try:
            common_name = re.search(rb"(?s)(.)(system:node:.+)", base64.b64decode(pem[1]) if pem else b"")
        except binascii.Error:
            common_name = None
        if common_name:
            # In DER, a string follows its length.
            return common_name[2][: common_name[1][0]].decode(errors="replace").removeprefix("system:node:")
        return (self.setting("node-name") or self.setting("hostname-override") or socket.gethostname()).lower()


@dataclass(frozen=True)
class Runtime:
    node: Node
    method: str
    socket: str
    config: str
    binary: str | None
    unit: Unit | None
    # Why the collection must not touch it, if so.
    hands_off: str = ""
    working_folder: str = "/"

    @cached_property
    def version(self) -> str | None:
        code, banner = run(self.binary, "--version") if self.binary else (1, "")
        found = None if code else re.search(r"\sv?(\d+\.\d+\.\d+)", banner)
        return found[1] if found else None

    def config_files(self) -> dict[str, str | None]:
        release = tuple(map(int, (self.version or "2").split(".")))
        # These look for a relative glob in their working folder.
        is_old = release < (1, 6, 29) or (1, 7) <= release < (1, 7, 16)
        return read_config(self.config, self.working_folder if is_old else None)


def find_node() -> Node:
    installed = units(*(service for each in BUNDLED for service in each.services))
    bundled = [(each, installed[service]) for each in BUNDLED for service in each.services if service in installed]
    running = [pair for pair in bundled if pair[1].running]
    kubelet = None if running else next(processes_named("kubelet"), None)
    # A stopped distribution counts only if no other kubelet has taken its place.
    for distribution, unit in running or [pair for pair in bundled if pair[1].enabled and not kubelet]:
        return Node(distribution, unit, unit.arguments)
    return Node(KUBEADM, None, arguments_of(kubelet) if kubelet else [])


def _hands_off(endpoint: str) -> str:
    for word, name in (("crio", "CRI-O"), ("cri-dockerd", "Docker (cri-dockerd)")):
        if word in os.path.basename(endpoint):
            return f"The kubelet uses {name}, not containerd. Set up its nvidia runtime with nvidia-ctk."
    if os.path.isdir(OPERATOR_TOOLKIT) and any(map(os.path.exists, _OPERATOR_AT_WORK)):
        return "The GPU Operator's toolkit manages this host's containerd. Change its ClusterPolicy instead."
    return ""


def _same_file(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _standalone(node: Node, endpoint: str, options: Json) -> Runtime:
    pid = cri.daemon_pid(endpoint)
    # With socket activation the listener is systemd itself.
    pid = None if pid == 1 else pid
    if options.get("service"):
        unit = units(options["service"]).get(options["service"])
    elif pid:
        unit = unit_led_by(pid)
    else:
        unit = units("containerd").get("containerd") if _same_file(endpoint, KUBEADM.socket) else None
    arguments = arguments_of(pid) if pid else unit.arguments if unit else []
    started = (
        link_target(f"/proc/{pid}/exe")
        if pid
        else next((each for each in arguments[:1] if each.endswith("/containerd")), "")
    )
    folder = link_target(f"/proc/{pid}/cwd") if pid else "/"
    config = options.get("config_path") or os.path.join(folder, flag(arguments, "--config", "-c") or KUBEADM.config)
    binary = options.get("containerd_binary") or started or which("containerd")
    return Runtime(node, "edit", endpoint, config, binary, unit, _hands_off(endpoint), folder or "/")


def find_runtime(options: Json) -> Runtime:
    """Detect whichever of socket, config_path, containerd_binary and service the options leave out."""
    node = find_node()
    distribution = node.distribution
    endpoint = (options.get("socket") or node.endpoint or distribution.socket).removeprefix("unix://")
    config = node.path(distribution.config)
    if distribution is KUBEADM or not _same_file(endpoint, distribution.socket):
        return _standalone(node, endpoint, options)
    if options.get("config_path") and not _same_file(options["config_path"], config):
        return _standalone(node, options.get("socket") or KUBEADM.socket, options)
    method = distribution.method
    if method == "drop-in" and not text_of(config).startswith(K0S_MANAGED):
        method = "edit"
    unit = units(options["service"]).get(options["service"]) if options.get("service") else node.unit
    binary = options.get("containerd_binary") or node.path(distribution.binary)
    return Runtime(node, method, endpoint, config, binary, unit, _hands_off(endpoint))
