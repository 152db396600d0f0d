---
- name: Apply the change
  ansible.builtin.import_tasks: handler.yml

- name: Follow the restart
  when: gpu_containerd_result.restarted and not ansible_check_mode
  block:
    - name: Read the host again
      become: true
      gpuops.runtime.gpu_host_facts:

    - name: Wait until the node is Ready
      delegate_to: localhost
      vars:
        ansible_become: false
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
      gpuops.runtime.gpu_node_info:
        context: "{{ gpu_context | default(omit) }}"
        kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
        nodes: ["{{ ansible_facts.gpu_host.node_name }}"]
        handler: "{{ gpu_containerd_handler if gpu_containerd_state == 'present' else omit }}"
        wait: true
        wait_timeout: "{{ gpu_containerd_wait_timeout }}"
      when: gpu_containerd_wait | bool
