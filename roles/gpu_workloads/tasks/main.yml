---
- name: Work on the cluster
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Find the workloads
      gpuops.runtime.gpu_workload_info:
        context: "{{ gpu_context | default(omit) }}"
        kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
        state: "{{ gpu_workloads_state }}"
        runtime_class: "{{ gpu_workloads_runtime_class }}"
        releases: "{{ gpu_workloads_releases }}"
        targets: "{{ gpu_workloads_resources }}"
        discover: "{{ gpu_workloads_discover }}"
        unblock_rollout: "{{ gpu_workloads_unblock_rollout }}"
        extra_kinds: "{{ gpu_workloads_extra_kinds }}"
        host_facts: "{{ ansible_play_hosts | map('extract', hostvars, ['ansible_facts', 'gpu_host']) | select('defined') }}"
      register: gpu_workloads_found

    - name: Set the class in Helm releases
      gpuops.runtime.helm_release_runtime:
        context: "{{ gpu_context | default(omit) }}"
        kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
        releases: "{{ gpu_workloads_found.releases }}"
        fallback: "{{ gpu_workloads_fallback | default(omit) }}"
        recover_pending: "{{ gpu_workloads_recover_pending }}"
        binary_path: "{{ gpu_workloads_helm_binary or omit }}"
        state: "{{ gpu_workloads_state }}"
        runtime_class: "{{ gpu_workloads_runtime_class }}"
        force: "{{ gpu_workloads_force }}"
        wait: "{{ gpu_workloads_wait }}"
        wait_timeout: "{{ gpu_workloads_wait_timeout }}"
        unblock_rollout: "{{ gpu_workloads_unblock_rollout }}"
      when: gpu_workloads_found.releases | length > 0
      register: gpu_workloads_releases_result

    - name: Set the class in other workloads
      gpuops.runtime.workload_runtime:
        context: "{{ gpu_context | default(omit) }}"
        kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
        targets: "{{ gpu_workloads_found.targets }}"
        extra_kinds: "{{ gpu_workloads_extra_kinds }}"
        state: "{{ gpu_workloads_state }}"
        runtime_class: "{{ gpu_workloads_runtime_class }}"
        force: "{{ gpu_workloads_force }}"
        wait: "{{ gpu_workloads_wait }}"
        wait_timeout: "{{ gpu_workloads_wait_timeout }}"
        unblock_rollout: "{{ gpu_workloads_unblock_rollout }}"
      when: gpu_workloads_found.targets | length > 0
      register: gpu_workloads_resources_result

    - name: Say what was left as it is
      ansible.builtin.debug:
        msg: "{{ gpu_workloads_found.summary }}"
      when: gpu_workloads_found.summary | length > 0

- name: Make the change last
  ansible.builtin.include_tasks: files.yml
  run_once: true  # noqa: run-once[task]
  when:
    - gpu_workloads_files | length > 0
    - gpu_workloads_found.class_needed or gpu_workloads_state == 'absent'
