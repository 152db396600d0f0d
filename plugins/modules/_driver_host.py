#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
module: _driver_host
short_description: Read a host for its driver, or refresh the files that describe the devices
description:
  - Private to the collection's playbooks and roles. It may change in any release.
options:
  work:
    description: What to do.
    type: str
    choices: [survey, devices, remove_devices]
    required: true
  repository_url:
    description: The repository to look for among the host's sources.
    type: str
    default: ""
version_added: 0.2.0
author:
  - The gpuops.runtime maintainers
"""

EXAMPLES = r"""
- name: Use a playbook or a role instead
  ansible.builtin.import_role:
    name: gpuops.runtime.gpu_driver
"""

RETURN = r"""
# The results are private too.
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base.errors import Failure
from ..module_utils._host.nvidia.device_service import remove_service
from ..module_utils._host.nvidia.devices import refresh_devices
from ..module_utils._host.nvidia.driver_system import driver_system
from ..module_utils._host.os.store import default_state_dir

OPTIONS = {
    "work": {"type": "str", "choices": ["survey", "devices", "remove_devices"], "required": True},
    "repository_url": {"type": "str", "default": ""},
}


def main() -> None:
    module = AnsibleModule(OPTIONS, supports_check_mode=True)
    try:
        if module.params["work"] == "survey":
            module.exit_json(system=driver_system(module.params["repository_url"]))
        change = refresh_devices if module.params["work"] == "devices" else remove_service
        changes = change(default_state_dir(), module.check_mode)
        module.exit_json(changed=bool(changes), changes=changes)
    except Failure as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
