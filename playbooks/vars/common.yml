---
# Private to the playbooks. Users set gpu_hosts, gpu_cluster, gpu_control_plane_host and gpu_serial.
_gpu_facts: "{{ ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'gpu_host']) }}"
_gpu_connection: >-
  {{ gpu_cluster | default({})
     | combine({'kubeconfig': _gpu_borrowed.content | from_yaml} if _gpu_borrowed.content | default(none) else {}) }}
_gpu_controller_has_cluster: >-
  {{ gpu_cluster.kubeconfig is defined or gpu_cluster.host is defined or '~/.kube/config' | expanduser is file
     or query('ansible.builtin.env', 'KUBECONFIG', 'K8S_AUTH_KUBECONFIG', 'K8S_AUTH_HOST', 'KUBERNETES_SERVICE_HOST') is any }}
_gpu_servers: >-
  {{ ansible_play_hosts | zip(_gpu_facts | map(attribute='control_plane', default=false)) | selectattr('1') | map('first') }}
_gpu_lender: "{{ gpu_control_plane_host | default('' if _gpu_controller_has_cluster else _gpu_servers | first | default('')) }}"
_gpu_class: "{{ gpu_runtime_class | default('nvidia') if _gpu_cluster.class_needed else '' }}"
