---
- name: Find the broken link
  # Without an inventory, the cluster is judged alone.
  hosts: "{{ gpu_hosts | default('gpu_nodes' if groups.gpu_nodes | default([]) else 'localhost') }}"
  gather_facts: false
  vars_files: [vars/common.yml]
  vars:
    _gpu_no_inventory: "{{ gpu_hosts is undefined and groups.gpu_nodes | default([]) | length == 0 }}"
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Read the hosts
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_diagnose
        tasks_from: read

    - name: Find a kubeconfig
      ansible.builtin.import_tasks: tasks/borrow.yml

    - name: Judge and report
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_diagnose
        tasks_from: report
