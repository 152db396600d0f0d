---
- name: Prove that each GPU node works
  hosts: "{{ gpu_hosts | default('gpu_nodes') }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/common.yml]
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Connect
      ansible.builtin.import_tasks: tasks/connect.yml

    - name: Probe the nodes
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_verify
      vars:
        gpu_verify_runtime_class: "{{ _gpu_class }}"
