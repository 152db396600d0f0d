"""Plain values from Ansible's tagged ones, which YAML dumpers and parsers reject."""

from __future__ import annotations

from typing import Any

from ansible.utils.vars import transform_to_native_types


def native(value: Any) -> Any:
    return transform_to_native_types(value, redact=False)
