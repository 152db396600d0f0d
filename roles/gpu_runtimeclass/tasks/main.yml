---
- name: Manage the RuntimeClasses
  delegate_to: localhost
  run_once: true  # noqa: run-once[task]
  vars:
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  gpuops.runtime.runtimeclass:
    context: "{{ gpu_context | default(omit) }}"
    kubeconfig: "{{ gpu_kubeconfig | default(omit) }}"
    state: "{{ gpu_runtimeclass_state }}"
    classes: "{{ gpu_runtimeclass_classes }}"
    helm_release: "{{ gpu_runtimeclass_helm_release | default(omit) }}"
    force: "{{ gpu_runtimeclass_force }}"
    ignore_foreign: true
  register: gpu_runtimeclass_result
