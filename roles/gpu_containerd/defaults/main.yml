---
gpu_containerd_state: present
gpu_containerd_handler: "{{ gpu_runtime_class | default('nvidia') }}"
gpu_containerd_default: false
gpu_containerd_extra_handlers: []
gpu_containerd_cdi: false
gpu_containerd_enable_cri: false
gpu_containerd_remove_orphans: false
gpu_containerd_restart: true
gpu_containerd_wait: true
gpu_containerd_wait_timeout: 300
