"""The entry point that every cluster module shares."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar, cast

from ansible.module_utils.basic import AnsibleModule

from .._base.errors import Failure, missing_library
from .._base.scratch import private_folder
from .._base.tree import Json
from .._kube.client import Client
from .._kube.connection import CONNECTION_OPTIONS, Connection
from .._kube.steps import Execution

# The TypedDict of a module's options, once Ansible has validated them.
Options = TypeVar("Options")


class _Module(AnsibleModule):
    params: Json
    inline_kubeconfig: Json | None = None

    def _load_params(self) -> None:
        # Keeps an inline kubeconfig out of logs and results. Marking the option no_log
        # instead would blank each of its words, such as "default", all over the result.
        super()._load_params()
        if isinstance(self.params.get("kubeconfig"), dict):
            self.inline_kubeconfig = self.params["kubeconfig"]
            self.params = {**self.params, "kubeconfig": "(inline)"}


@contextlib.contextmanager
def _exit_when_killed() -> Iterator[None]:
    """Turn a kill into an exit, so that probe pods and files with credentials are removed."""
    numbers = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
    before = [signal.signal(number, lambda *_: sys.exit(os.EX_TEMPFAIL)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before):
            signal.signal(number, handler)


def _result(run: Execution, diff: bool) -> Json:
    result = {
        "changed": run.changed,
        "server": run.client.connection.server,
        "objects": [step.summary() for step in run.steps],
        **({"repaired_until": run.expiries} if run.expiries else {}),
        **run.results,
    }
    if diff:
        result["diff"] = [
            {"before_header": str(step.ref), "after_header": str(step.ref), "before": step.before, "after": step.after}
            for step in run.steps
            if step.changes
        ]
    return result


@dataclass(frozen=True)
class ClusterModule(Generic[Options]):
    work: Callable[[Execution, Options], None]
    options: Json
    # AnsibleModule's rules between options, such as mutually_exclusive.
    rules: Json = field(default_factory=dict)
    # For a module that has results even when there is no connection.
    without_cluster: Callable[[Options, Failure], Json] | None = None

    @property
    def argument_spec(self) -> Json:
        return {**CONNECTION_OPTIONS, **self.options}

    def execute(self, options: Json, check_mode: bool, diff: bool) -> tuple[Json, list[str]]:
        """Connect, do the work, and return the result and the warnings, also when it fails midway."""
        run = None
        outcome: Json = {}
        try:
            with _exit_when_killed(), private_folder("gpuops-credentials-") as folder:
                run = Execution(Client(Connection(options, folder)), check_mode)
                self.work(run, cast(Options, options))
        except ImportError as error:
            outcome = {"failed": True, "msg": missing_library(error)}
        except Failure as error:
            recover = None if run else self.without_cluster
            outcome = recover(cast(Options, options), error) if recover else {"failed": True, "msg": str(error)}
        if run is None:
            return {"changed": False, **outcome}, []
        return {**_result(run, diff), **outcome}, list(dict.fromkeys(run.warnings))

    def main(self) -> None:
        module = _Module(argument_spec=self.argument_spec, supports_check_mode=True, **self.rules)
        options = {**module.params, "kubeconfig": module.inline_kubeconfig or module.params["kubeconfig"]}
        result, warnings = self.execute(options, module.check_mode, module._diff)
        for warning in warnings:
            module.warn(warning)
        (module.fail_json if result.pop("failed", False) else module.exit_json)(**result)
