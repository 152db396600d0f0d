---
- name: Prepare the GPU hosts
  hosts: "{{ gpu_hosts | default('gpu_nodes') }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/common.yml]
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Connect
      ansible.builtin.import_tasks: tasks/connect.yml

    - name: Check the driver and install the toolkit
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_toolkit

    - name: See whether containerd has to change
      check_mode: true
      diff: "{{ ansible_diff_mode and ansible_check_mode }}"
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_containerd
        tasks_from: handler

    - name: Queue the hosts where it does
      ansible.builtin.group_by:
        key: gpu_containerd_to_add
      changed_when: false
      when: gpu_containerd_result is changed and not ansible_check_mode

- name: Change containerd, one host at a time
  # Intersected, to keep the inventory's order.
  hosts: >-
    {{ [gpu_hosts | default('gpu_nodes'), '&gpu_containerd_to_add'] | flatten
       if 'gpu_containerd_to_add' in groups else '!all' }}
  serial: "{{ gpu_serial | default(1) }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/common.yml]
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Add the handler
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_containerd

- name: Repair the cluster
  hosts: "{{ gpu_hosts | default('gpu_nodes') }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/common.yml]
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Read the cluster again
      ansible.builtin.import_tasks: tasks/read_cluster.yml

    - name: Work on the cluster, once for all hosts
      run_once: true  # noqa: run-once[task]
      block:
        - name: Ensure the RuntimeClass
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_runtimeclass
          when: _gpu_cluster.class_needed or gpu_runtimeclass_helm_release is defined

        # A repaired plugin would hand its GPU to a waiting pod that still lacks the class.
        - name: Repair the workloads ahead of the plugin
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_workloads
          vars:
            _gpu_workloads_ahead_of_plugin: true
          when: not ansible_check_mode and 0 in _gpu_cluster.nodes | map(attribute='allocatable_gpus')

        - name: Repair or install the device plugin
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_device_plugin
          vars:
            gpu_device_plugin_runtime_class: "{{ _gpu_class }}"

        - name: Repair the workloads
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_workloads

        - name: Prove the repair
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_verify
          vars:
            gpu_verify_runtime_class: "{{ _gpu_class }}"
            _gpu_results:
              - "{{ gpu_runtimeclass_result }}"
              - "{{ gpu_device_plugin_result }}"
              - "{{ gpu_workloads_releases_result }}"
              - "{{ gpu_workloads_resources_result }}"
            _gpu_toolkit_results: "{{ ansible_play_hosts | map('extract', hostvars, 'gpu_toolkit_result') }}"
          when:
            - not ansible_check_mode
            - >-
              'gpu_containerd_to_add' in groups or 0 in _gpu_cluster.nodes | map(attribute='allocatable_gpus')
              or (_gpu_results + _gpu_toolkit_results) | select('changed') | length > 0

    - name: Say how things stand
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_diagnose
      vars:
        gpu_diagnose_fail: false
