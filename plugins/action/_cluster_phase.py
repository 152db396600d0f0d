"""One phase of the collection's playbooks, on the controller."""

from __future__ import annotations

import contextlib

from ..module_utils._base.errors import Failure
from ..module_utils._base.tree import Json
from ..modules._cluster_phase import MODULE
from ..plugin_utils._cluster_action import ClusterAction, working_folder
from ..plugin_utils._playbook.cluster_phases import ClusterPhases
from ..plugin_utils._playbook.console import failure
from ..plugin_utils._playbook.reports import void_reports
from ..plugin_utils._playbook.variables import Variables


class ActionModule(ClusterAction):
    module = MODULE

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}

        def ask_cluster(arguments: Json) -> Json:
            self._task.args = {**self._task.args, **arguments}
            return ClusterAction.run(self, tmp, task_vars)

        variables, phase = Variables(task_vars, self._templar.template), self._task.args["phase"]
        try:
            phases = ClusterPhases(task_vars, variables, ask_cluster, self._task.check_mode, working_folder(self))
            result: Json = getattr(phases, phase)()
        except Failure as error:
            result = {"failed": True, "changed": False, "msg": str(error)}
        if not result.get("failed"):
            return result
        if phase not in ("report", "check_sources") and not self._task.check_mode:
            with contextlib.suppress(Failure):
                void_reports(variables, result["msg"])
        return failure(self, result["msg"], result["changed"])
