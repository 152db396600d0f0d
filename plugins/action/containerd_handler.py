"""Reads on the host, decides on the controller, and applies on the host."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from ansible.utils.vars import transform_to_native_types

from ..module_utils._errors import Failure
from ..module_utils._host.files import digest
from ..module_utils._host.transaction import Change
from ..module_utils._tree import Json
from ..plugin_utils._containerd.planner import make_plan
from ..plugin_utils._containerd.request import EXCLUSIVE, OPTIONS, Request

_HOST_OPTIONS = ("config_path", "containerd_binary", "socket", "service", "state_dir", "restart_timeout")


class ActionModule(ActionBase):
    _supports_check_mode = True

    def _on_host(self, task_vars: Json, options: Json, **request: Any) -> Json:
        request["options"] = {key: options[key] for key in _HOST_OPTIONS}
        # Config files may hold registry passwords, and at -vvv the connection prints what it receives.
        context = self._connection._play_context
        logging_before, context.no_log = context.no_log, True
        try:
            answer: Json = self._execute_module(
                module_name="gpuops.runtime.containerd_handler",
                module_args={"_request": json.dumps(request)},
                task_vars=task_vars,
            )
        finally:
            context.no_log = logging_before
        answer.pop("invocation", None)
        return answer

    def _reconcile(self, task_vars: Json, options: Json) -> Json:
        request = Request.from_options(options)
        binaries = [handler.binary for handler in request.handlers if handler.binary]
        answer = self._on_host(task_vars, options, survey={"binaries": binaries})
        if answer.get("failed"):
            return answer
        host = transform_to_native_types(answer.pop("host"), redact=False)
        result = {
            **answer,
            "restarted": False,
            "files": [],
            **{key: host[key] for key in ("distribution", "config_path", "socket", "service")},
        }
        if host["hands_off"]:
            self._warn(task_vars, f"containerd was left untouched. {host['hands_off']}")
            return {**result, "changed": False, "managed": False, "msg": host["hands_off"]}

        plan = make_plan(request, host, self._task.check_mode)
        result.update(changed=plan.changes, managed=True, restarted=plan.restart, files=list(plan.diff))
        result.update({key: host[key] for key in ("version", "live", "orphans")})
        if self._task.diff:
            result["diff"] = [
                {"before_header": path, "after_header": path, "before": before, "after": after}
                for path, (before, after) in plan.diff.items()
            ]
        if plan.changes and not self._task.check_mode:
            read = {path: digest(text) for path, text in (*host["files"], host["journal"])}
            change = Change(read, plan.writes, plan.restart, plan.expected, plan.required_files)
            result.update(self._on_host(task_vars, options, change=asdict(change)))
        for warning in (*plan.warnings, *result.pop("notes", ())):
            self._warn(task_vars, warning)
        return result

    def _warn(self, task_vars: Json, message: str) -> None:
        Display().warning(f"{task_vars.get('inventory_hostname')}: {message}")

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(OPTIONS, mutually_exclusive=EXCLUSIVE)
        try:
            return self._reconcile(task_vars or {}, transform_to_native_types(options, redact=False))
        except ImportError as error:
            return {"failed": True, "msg": missing_required_lib((error.name or "").replace("_", "-"))}
        except Failure as error:
            return {"failed": True, "changed": False, "msg": str(error)}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
