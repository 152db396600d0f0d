---
# Each link goes only after everything that depends on it.
- name: Undo the changes to the cluster
  hosts: "{{ gpu_hosts | default('gpu_nodes') }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/common.yml]
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Connect
      ansible.builtin.import_tasks: tasks/connect.yml

    - name: Work on the cluster, once for all hosts
      run_once: true  # noqa: run-once[task]
      block:
        - name: Take the class off the workloads
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_workloads
          vars:
            gpu_workloads_state: absent

        - name: Undo the device plugin
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_device_plugin
          vars:
            gpu_device_plugin_state: absent

        - name: Delete the RuntimeClass
          ansible.builtin.import_role:
            name: gpuops.runtime.gpu_runtimeclass
          vars:
            gpu_runtimeclass_state: absent

    - name: See whether containerd has to change
      check_mode: true
      diff: "{{ ansible_diff_mode and ansible_check_mode }}"
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_containerd
        tasks_from: handler
      vars:
        gpu_containerd_state: absent

    - name: Queue the hosts where it does
      ansible.builtin.group_by:
        key: gpu_containerd_to_remove
      changed_when: false
      when: gpu_containerd_result is changed and not ansible_check_mode

- name: Change containerd, one host at a time
  # Intersected, to keep the inventory's order.
  hosts: >-
    {{ [gpu_hosts | default('gpu_nodes'), '&gpu_containerd_to_remove'] | flatten
       if 'gpu_containerd_to_remove' in groups else '!all' }}
  serial: "{{ gpu_serial | default(1) }}"
  gather_facts: false
  any_errors_fatal: true
  vars_files: [vars/common.yml]
  module_defaults:
    group/gpuops.runtime.k8s: "{{ _gpu_connection }}"
  tasks:
    - name: Remove the handler
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_containerd
      vars:
        gpu_containerd_state: absent

- name: Remove the toolkit
  hosts: "{{ gpu_hosts | default('gpu_nodes') }}"
  gather_facts: false
  tasks:
    - name: Remove the packages that setup installed
      ansible.builtin.import_role:
        name: gpuops.runtime.gpu_toolkit
      vars:
        gpu_toolkit_state: absent
