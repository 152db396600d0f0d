"""An Ansible callback that appends each task's result to the file named in LAB_RESULTS."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "results"

    def _record(self, result, failed):
        fields = {key: value for key, value in result.result.items() if key not in ("exception", "warnings")}
        with open(os.environ["LAB_RESULTS"], "a") as file:
            print(json.dumps({"changed": False, **fields, "failed": failed}, default=str), file=file)

    def v2_runner_on_ok(self, result):
        self._record(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record(result, failed=True)
