"""What the file editors share: they read on the host, decide on the controller, and write on the host."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base.errors import Failure, missing_library
from ..module_utils._base.tree import Json


class Host:
    """The task's host, reached through the module that has the action's name."""

    def __init__(self, action: ActionBase, module: str, task_vars: Json) -> None:
        self._action, self._module, self._task_vars = action, module, task_vars

    def ask(self, **request: Any) -> Json:
        # Files may hold passwords, and at -vvv the connection prints what it receives.
        context = self._action._connection._play_context
        logging_before, context.no_log = context.no_log, True
        try:
            answer: Json = self._action._execute_module(
                module_name=f"gpuops.runtime.{self._module}",
                module_args={"_request": json.dumps(request)},
                task_vars=self._task_vars,
            )
        finally:
            context.no_log = logging_before
        answer.pop("invocation", None)
        return answer

    @property
    def name(self) -> str:
        return str(self._task_vars.get("inventory_hostname"))

    def warn(self, message: str) -> None:
        Display().warning(f"{self.name}: {message}")


def guarded(action: ActionBase, work: Callable[[], Json]) -> Json:
    """Turn the errors that users can mend into a result."""
    try:
        return work()
    except ImportError as error:
        return {"failed": True, "msg": missing_library(error)}
    except Failure as error:
        return {"failed": True, "changed": False, "msg": str(error)}
    finally:
        action._remove_tmp_path(action._connection._shell.tmpdir)
