---
- name: Reboot, where the plan says so
  tags: [containerd]
  when: _gpu_repair_host.reboot_timeout is defined
  ansible.builtin.include_tasks:
    file: drain_and_reboot.yml
    apply:
      tags: [containerd]

- name: Carry out the plan for containerd
  tags: [containerd]
  become: true
  gpuops.runtime._host_phase:
    phase: runtime
  register: _gpu_repair_host

- name: Wait until the node is Ready
  tags: [containerd]
  delegate_to: localhost
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  gpuops.runtime.gpu_node_info:
    context: "{{ gpu_context | default(omit) }}"
    kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
    nodes: "{{ _gpu_repair_host.wait_for.nodes }}"
    handler: "{{ _gpu_repair_host.wait_for.handler or omit }}"
    wait: true
    wait_timeout: "{{ _gpu_repair_host.wait_for.timeout }}"
  when: _gpu_repair_host.wait_for is defined
