---
- name: Manage the handler
  become: true
  gpuops.runtime.containerd_handler:
    state: "{{ gpu_containerd_state }}"
    handlers: "{{ [gpu_containerd_main_handler] + gpu_containerd_extra_handlers }}"
    cdi: "{{ gpu_containerd_cdi }}"
    enable_cri: "{{ gpu_containerd_enable_cri }}"
    remove_orphans: "{{ gpu_containerd_remove_orphans }}"
    restart: "{{ gpu_containerd_restart }}"
    restart_timeout: "{{ gpu_containerd_wait_timeout }}"
    config_path: "{{ gpu_containerd_config_path | default(omit) }}"
    socket: "{{ gpu_containerd_socket | default(omit) }}"
    service: "{{ gpu_containerd_service | default(omit) }}"
  vars:
    gpu_containerd_main_handler:
      name: "{{ gpu_containerd_handler }}"
      binary: "{{ gpu_containerd_binary | default(none) }}"
      base_runtime_spec: "{{ gpu_containerd_base_runtime_spec | default(none) }}"
      default: "{{ gpu_containerd_default }}"
  register: gpu_containerd_result
