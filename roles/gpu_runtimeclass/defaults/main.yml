---
gpu_runtimeclass_state: present
gpu_runtimeclass_classes: "{{ [{'name': gpu_runtime_class | default('nvidia')}] }}"
gpu_runtimeclass_force: false
