"""Running a cluster module inside Ansible's own worker, where that makes no difference but for the time.

Packing a module, starting Python and importing the kubernetes library cost more than most tasks' work.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._base.tree import Json
from ..module_utils._entry.cluster_module import ClusterModule
from ._connection_defaults import inherited_connection
from ._native import native

_OUR_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"

# Imported once by Ansible's main process, and inherited by every worker. A module reports it if it is missing.
if sys.platform == "linux":
    with contextlib.suppress(ImportError):
        importlib.import_module("kubernetes.config")


@contextlib.contextmanager
def _environment(variables: Json) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update({name: str(value) for name, value in variables.items()})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def working_folder(action: ActionBase) -> str:
    """A module's relative paths start beside the playbook. For our own playbooks, that would help nobody."""
    folder: str = action._loader.get_basedir()
    return os.getcwd() if Path(folder).resolve() == _OUR_PLAYBOOKS else folder


class ClusterAction(ActionBase):
    module: ClassVar[ClusterModule[Any]]
    _supports_check_mode = True
    _supports_async = True

    def _would_run_in_this_python(self, task_vars: Json) -> bool:
        # On macOS, a forked process may crash when it uses the network.
        if sys.platform != "linux" or self._connection.transport != "local":
            return False
        if self._connection.become or self._task.async_val:
            return False
        delegate = self._task.delegate_to
        host_vars = task_vars["ansible_delegated_vars"][delegate] if delegate else task_vars
        return bool(self._templar.template(host_vars.get("ansible_python_interpreter")) == sys.executable)

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        self._task.args |= inherited_connection(
            self._task.module_defaults or (), self._task.args, self._templar.template
        )
        if not self._would_run_in_this_python(task_vars or {}):
            super().run(tmp, task_vars)
            result: Json = self._execute_module(task_vars=task_vars, wrap_async=self._task.async_val)
            if not self._task.async_val:
                self._remove_tmp_path(self._connection._shell.tmpdir)
            return result
        variables: Json = {}
        self._compute_environment_string(variables)
        with _environment(native(variables)), contextlib.chdir(working_folder(self)):
            _, options = self.validate_argument_spec(self.module.argument_spec, **self.module.rules)
            outcome, warnings = self.module.execute(native(options), self._task.check_mode, self._task.diff)
        for warning in warnings:
            Display().warning(warning)
        return outcome
