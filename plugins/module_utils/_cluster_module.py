"""The entry point that every cluster module shares."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from ._errors import Failure
from ._kube.client import Client
from ._kube.connection import CONNECTION_OPTIONS, Connection
from ._kube.steps import Run
from ._tree import Json

STATE_OPTIONS = {
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "force": {"type": "bool", "default": False},
}
_PACKAGES = {"yaml": "PyYAML"}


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


def _result(module: _Module, run: Run | None) -> Json:
    if run is None:
        return {"changed": False}
    for warning in dict.fromkeys(run.warnings):
        module.warn(warning)
    result = {
        "changed": run.changed,
        "server": run.client.connection.server,
        "objects": [step.summary() for step in run.steps],
        **run.results,
    }
    if module._diff:
        result["diff"] = [
            {"before_header": str(step.ref), "after_header": str(step.ref), "before": step.before, "after": step.after}
            for step in run.steps
            if step.changes
        ]
    return result


def run_cluster_module(work: Callable[[Run, Json], None], options: Json, **rules: Any) -> None:
    """Connect, do the work, and report what was done, also when it fails midway."""
    module = _Module(argument_spec={**CONNECTION_OPTIONS, **options}, supports_check_mode=True, **rules)
    # Turn a kill into an exit, so that probe pods and files with credentials are removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(os.EX_TEMPFAIL))
    run = None
    try:
        kubeconfig = module.inline_kubeconfig or module.params["kubeconfig"]
        run = Run(Client(Connection({**module.params, "kubeconfig": kubeconfig})), module.check_mode)
        work(run, module.params)
    except ImportError as error:
        package = (error.name or "").partition(".")[0]
        advice = "The collection's requirements.txt lists all that the controller needs."
        module.fail_json(
            msg=f"{missing_required_lib(_PACKAGES.get(package, package))} {advice}", **_result(module, run)
        )
    except Failure as error:
        module.fail_json(msg=str(error), **_result(module, run))
    module.exit_json(**_result(module, run))
