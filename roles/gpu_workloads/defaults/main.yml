---
gpu_workloads_state: present
gpu_workloads_runtime_class: "{{ gpu_runtime_class | default('nvidia') }}"
gpu_workloads_releases: []
gpu_workloads_resources: []
gpu_workloads_files: []
gpu_workloads_discover: false
gpu_workloads_extra_kinds: []
gpu_workloads_helm_binary: "{{ gpu_helm_binary | default('') }}"
gpu_workloads_force: false
gpu_workloads_recover_pending: false
gpu_workloads_unblock_rollout: false
gpu_workloads_wait: true
gpu_workloads_wait_timeout: 300
