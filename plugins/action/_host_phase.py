"""One phase of the collection's playbooks, on a GPU host."""

from __future__ import annotations

from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import Failure, missing_library
from ..module_utils._base.tree import Json
from ..module_utils._report.progress import outcome_lines
from ..plugin_utils._playbook.console import failure, show
from ..plugin_utils._playbook.host_phases import HostPhases
from ..plugin_utils._playbook.host_session import HostSession
from ..plugin_utils._playbook.phase_arguments import wishes_of
from ..plugin_utils._playbook.reports import void_reports
from ..plugin_utils._playbook.state import host_records, host_states, registered
from ..plugin_utils._playbook.variable_check import check_variables
from ..plugin_utils._playbook.variables import Variables


class ActionModule(ActionBase):
    _supports_check_mode = True

    def _begin(self, host: HostSession) -> None:
        if host.name == host.task_vars["ansible_play_batch"][0] and not host.check_mode:
            void_reports(host.variables, "the run has not ended, or was stopped before its diagnosis.")
        check_variables(host.variables, host.variables.goal)

    def _say_what_was_done(self, host: HostSession, task_vars: Json) -> None:
        states = host_states(task_vars, registered(task_vars, "_gpu_repair_plan").get("hosts", []))
        states[host.name] = host.state
        in_cluster = registered(task_vars, "_gpu_repair_applied").get("records", [])
        records = [*in_cluster, *host_records(states, host.variables.goal)]
        show(["The run stops here.", "", *outcome_lines(records, [], [])])

    def _next_steps(self, host: HostSession) -> Json:
        """Return what the tasks that follow go by."""
        steps: Json = {}
        if any(map(host.is_due, ("drain", "reboot", "runtime", "devices"))):
            steps["queued_as"] = host.name
        if host.is_due("reboot"):
            steps["reboot_timeout"] = host.variables.of("gpu_driver")["gpu_reboot_timeout"]
        return steps

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        task_vars, phase = task_vars or {}, self._task.args["phase"]
        variables = Variables(task_vars, self._templar.template)
        host = HostSession(self, task_vars, variables)
        try:
            if phase == "read":
                self._begin(host)
            if variables.goal == "setup":
                host.result["wishes"] = wishes_of(variables)
            if not variables.has_hosts:
                return host.result
            getattr(HostPhases(host), phase)()
            return {**host.result, **self._next_steps(host), "state": host.state}
        except ImportError as error:
            return failure(self, missing_library(error))
        except Failure as error:
            if phase != "read":
                self._say_what_was_done(host, task_vars)
            return failure(self, str(error), host.result["changed"])
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
