---
- name: Read the host
  become: true
  gpuops.runtime.gpu_host_facts:
  when: not gpu_device_plugin_nodes and ansible_facts.gpu_host is undefined

- name: Note how the host's node shares its GPUs
  ansible.builtin.set_fact:
    _gpu_device_plugin_entries: >-
      {{ [gpu_device_plugin_sharing | combine({'nodes': gpu_device_plugin_nodes or [ansible_facts.gpu_host.node_name]})]
         if gpu_device_plugin_sharing | default(none) else [] }}

- name: Manage the device plugin
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  gpuops.runtime.device_plugin:
    context: "{{ gpu_context | default(omit) }}"
    kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
    state: "{{ gpu_device_plugin_state }}"
    nodes: >-
      {{ gpu_device_plugin_nodes
         or ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'gpu_host', 'node_name']) }}
    runtime_class: "{{ gpu_device_plugin_runtime_class }}"
    release_name: "{{ gpu_device_plugin_release_name }}"
    release_namespace: "{{ gpu_device_plugin_release_namespace }}"
    chart_ref: "{{ gpu_device_plugin_chart_ref }}"
    chart_repo_url: "{{ gpu_device_plugin_chart_repo_url }}"
    chart_version: "{{ gpu_device_plugin_chart_version }}"
    values: "{{ gpu_device_plugin_values }}"
    upgrade: "{{ gpu_device_plugin_upgrade }}"
    gfd: "{{ gpu_device_plugin_gfd | default(omit) }}"
    sharing: "{{ ansible_play_batch | map('extract', hostvars, '_gpu_device_plugin_entries') | flatten }}"
    delivery: "{{ gpu_delivery | default(omit) }}"
    fallback: "{{ gpu_workloads_fallback | default(omit) }}"
    force: "{{ gpu_device_plugin_force }}"
    wait_timeout: "{{ gpu_device_plugin_wait_timeout }}"
    binary_path: "{{ gpu_device_plugin_helm_binary or omit }}"
  register: gpu_device_plugin_result
