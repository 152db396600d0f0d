"""The user's variables, checked against the argument specs of the roles that document them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load

from ...module_utils._base.errors import Failure
from ...module_utils._base.tree import Json
from ...module_utils._entry.phase_options import GoalName
from ...module_utils._entry.workload_options import ExtraKind
from ...module_utils._model.snapshot import USUAL_CLASS
from .._native import native

_FOLDER = Path(__file__).resolve().parents[3] / "roles"
ROLES = sorted(path.name for path in _FOLDER.iterdir())


@functools.cache
def role_options(role: str) -> dict[str, Json]:
    text = (_FOLDER / role / "meta/argument_specs.yml").read_text()
    options: dict[str, Json] = yaml_load(text)["argument_specs"]["main"]["options"]
    return options


class Variables:
    def __init__(self, task_vars: Json, template: Callable[[Any], Any]) -> None:
        self.raw, self._template = task_vars, template
        self._by_role: dict[str, Json] = {}

    def get(self, name: str, default: Any = None) -> Any:
        return native(self._template(self.raw[name])) if name in self.raw else default

    def of(self, role: str) -> Json:
        """Return all of a role's variables, with their defaults, under their names without the role's."""
        if role not in self._by_role:
            spec = role_options(role)
            given = {name: value for name in spec if (value := self.get(name)) is not None}
            checked = ArgumentSpecValidator(spec).validate(given)
            if checked.error_messages:
                raise Failure(f"A variable is wrong: {checked.error_messages[0]}.")
            values = checked.validated_parameters.items()
            self._by_role[role] = {name.removeprefix(f"{role}_"): value for name, value in values}
        return self._by_role[role]

    @property
    def connection(self) -> Json:
        """Return the connection options that have variables of their own. They outrank gpu_cluster."""
        shared = self.of("gpu_repair")
        given = {key: shared[f"gpu_{key}"] for key in ("context", "kubeconfig") if shared[f"gpu_{key}"]}
        if given and "host" in self.get("gpu_cluster", {}):
            raise Failure(
                f"gpu_{next(iter(given))} would not choose the server, since gpu_cluster has a host. Keep one."
            )
        return given

    @property
    def scope(self) -> Json:
        """Return the options that keep a run to some workloads."""
        shared = self.of("gpu_repair")
        if self.goal not in ("diagnose", "repair", "verify", "remove"):
            return {}
        own = self.of("gpu_diagnose")["workload"] if self.goal == "diagnose" else None
        given = {"workload": own or shared["gpu_workload"], "scope_namespaces": shared["gpu_namespaces"]}
        return {key: value for key, value in given.items() if value}

    @property
    def goal(self) -> GoalName:
        goal: GoalName = self.get("_gpu_goal", "repair")
        return goal

    @property
    def runtime_class(self) -> str:
        own = self.of("gpu_diagnose")["runtime_class"] if self.goal == "diagnose" else None
        return str(own or self.get("gpu_runtime_class", USUAL_CLASS))

    @property
    def extra_kinds(self) -> list[ExtraKind]:
        kinds = [self.of("gpu_diagnose")["extra_kinds"], self.get("gpu_workloads_extra_kinds")]
        return list(next(filter(None, kinds if self.goal == "diagnose" else reversed(kinds)), []))

    @property
    def cluster_only(self) -> bool:
        """Say whether the user has asked that no host be touched."""
        if self.goal == "diagnose" and not self.of("gpu_diagnose")["read_hosts"]:
            return True
        return bool(self.of("gpu_repair")["gpu_cluster_only"])

    @property
    def has_hosts(self) -> bool:
        return not (self.cluster_only or self.get("_gpu_no_hosts", False))

    @property
    def delivery(self) -> str | None:
        """Only setup changes the delivery. After a proof has failed, it returns to the one before."""
        if self.goal != "setup" or self.is_absent("gpu_device_plugin"):
            return None
        wanted: str | None = self.get("_gpu_return", {}).get("return_to") or self.of("gpu_repair")["gpu_delivery"]
        return wanted

    def is_on(self, name: str) -> bool:
        """Read one of the driver's two switches. Most runs set neither, and need not read that role."""
        return self.get(name) is not None and bool(self.of("gpu_driver")[name.removeprefix("gpu_driver_")])

    def is_absent(self, role: str) -> bool:
        return self.goal == "remove" or (self.goal == "setup" and self.of(role)["state"] == "absent")
