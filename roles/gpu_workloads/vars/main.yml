---
# `setup` makes an early pass while no GPU is allocatable, in which no pod could become ready.
_gpu_workloads_last_pass: "{{ _gpu_workloads_ahead_of_plugin is undefined }}"
_gpu_workloads_wait: "{{ gpu_workloads_wait | bool and _gpu_workloads_last_pass }}"
_gpu_workloads_unblock: "{{ gpu_workloads_unblock_rollout | bool and _gpu_workloads_last_pass }}"
