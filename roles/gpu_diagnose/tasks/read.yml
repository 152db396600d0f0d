---
# A host that cannot be read is reported as unknown.
- name: Read the host  # noqa: ignore-errors
  become: true
  gpuops.runtime.gpu_host_facts:
  ignore_errors: true
  ignore_unreachable: true
  when: _gpu_diagnose_has_hosts
  register: gpu_diagnose_host
