---
- name: Put the class into a folder of sources
  hosts: localhost
  connection: local
  gather_facts: false
  become: false
  tasks:
    - name: Check the variables
      gpuops.runtime._cluster_phase:
        phase: check_sources

    - name: Edit the files
      gpuops.runtime.repository_runtime:
        path: "{{ gpu_sources_path | default('') }}"
        runtime_class: "{{ gpu_runtime_class | default(omit) }}"
        releases: "{{ gpu_sources_releases | default(omit) }}"
        force: "{{ gpu_sources_force | default(omit) }}"
        state: "{{ gpu_sources_state | default(omit) }}"
        fetch_charts: "{{ gpu_sources_fetch_charts | default(omit) }}"
        binary_path: "{{ gpu_helm_binary | default(omit, true) }}"
        extra_kinds: "{{ gpu_workloads_extra_kinds | default(omit) }}"
      register: gpu_sources_result

    - name: Report
      gpuops.runtime._cluster_phase:
        phase: report_sources
