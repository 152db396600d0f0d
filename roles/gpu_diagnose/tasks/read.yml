---
# A host that cannot be read is reported as unknown.
- name: Read the host  # noqa: ignore-errors
  become: true
  gpuops.runtime.gpu_host_facts:
  ignore_errors: true
  ignore_unreachable: true
  when: gpu_diagnose_read_hosts | bool
  register: gpu_diagnose_host
