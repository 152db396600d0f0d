---
- name: Read the host
  become: true
  gpuops.runtime.gpu_host_facts:
  when: not gpu_verify_nodes and ansible_facts.gpu_host is undefined

- name: Work on the cluster
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Run a probe pod on each node
      gpuops.runtime.gpu_probe:
        context: "{{ gpu_context | default(omit) }}"
        kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
        nodes: >-
          {{ gpu_verify_nodes
             or ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'gpu_host', 'node_name']) }}
        runtime_class: "{{ gpu_verify_runtime_class }}"
        image: "{{ gpu_verify_image }}"
        image_pull_secrets: "{{ gpu_verify_image_pull_secrets }}"
        namespace: "{{ gpu_verify_namespace }}"
        wait_timeout: "{{ gpu_verify_wait_timeout }}"
      register: gpu_verify_result
  always:
    - name: Report on each node
      ansible.builtin.debug:
        msg: "{{ gpu_verify_result.summary }}"
      when: gpu_verify_result.summary is defined
