---
# Private to the playbooks. docs/getting-started.md has the variables that users set.
_gpu_listed_hosts: >-
  {{ query('ansible.builtin.inventory_hostnames', gpu_hosts) if gpu_hosts is defined else groups.gpu_nodes | default([]) }}
_gpu_no_hosts: "{{ _gpu_listed_hosts | length == 0 }}"
# A play needs some host, if only to say that there is no GPU host. It connects to none of these.
_gpu_play_hosts: >-
  {{ ('all' if ansible_limit is defined else 'localhost') if _gpu_no_hosts else gpu_hosts | default('gpu_nodes') }}
# A syntax check has no hostvars.
_gpu_restart_queue: >-
  {{ _gpu_listed_hosts | map('extract', hostvars | default({}), ['_gpu_repair_host', 'queued_as']) | select('defined')
     or '!all' }}
_gpu_lenders: "{{ ansible_play_hosts | map('extract', hostvars, ['_gpu_repair_host', 'lends_as']) | select('defined') }}"
_gpu_lender: >-
  {{ '' if gpu_kubeconfig is defined else gpu_control_plane_host | default(_gpu_lenders | first | default('')) }}
_gpu_connection: >-
  {{ gpu_cluster | default({})
     | combine({'kubeconfig': _gpu_borrowed.content | from_yaml} if _gpu_borrowed.content | default(none) else {}) }}
