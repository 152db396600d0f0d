---
- name: Repair
  ansible.builtin.import_playbook: gpuops.runtime.setup
