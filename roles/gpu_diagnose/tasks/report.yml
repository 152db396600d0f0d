---
- name: Work on the controller
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Diagnose
      gpuops.runtime.gpu_diagnosis_info:
        hosts: "{{ dict(_gpu_diagnose_hosts | zip(_gpu_diagnose_hosts | map('extract', hostvars, 'gpu_diagnose_host'))) }}"
        cluster: "{{ gpu_diagnose_read_cluster }}"
        runtime_class: "{{ gpu_diagnose_runtime_class }}"
        extra_kinds: "{{ gpu_diagnose_extra_kinds }}"
        reports: "{{ _gpu_diagnose_files | map(attribute='key') }}"
        playbook_arguments: >-
          {{ ['-i'] | product(_gpu_diagnose_inventories) | flatten
             + (['-e', 'gpu_hosts=' ~ [gpu_hosts] | flatten | join(',')] if gpu_hosts is defined else []) }}
      register: gpu_diagnose_result

    - name: Write the reports
      ansible.builtin.copy:
        content: "{{ gpu_diagnose_result.reports[item.key] }}"
        dest: "{{ item.value | expanduser | realpath }}"
        mode: "0600"
      diff: false
      loop: "{{ _gpu_diagnose_files }}"
      loop_control:
        label: "{{ item.value }}"

    - name: Diagnosis
      ansible.builtin.debug:
        msg: "{{ gpu_diagnose_result.summary }}"

    - name: Fail unless it is healthy
      ansible.builtin.fail:
        msg: "{{ gpu_diagnose_result.summary | first }} The diagnosis is above."
      when: gpu_diagnose_fail | bool and not gpu_diagnose_result.healthy
