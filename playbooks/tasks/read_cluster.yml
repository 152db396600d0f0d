---
- name: Find the hosts in the cluster
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  gpuops.runtime.gpu_node_info:
    nodes: "{{ _gpu_facts | map(attribute='node_name') }}"
    host_facts: "{{ _gpu_facts }}"
  register: _gpu_cluster
