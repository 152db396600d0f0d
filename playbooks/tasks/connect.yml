---
- name: Read the host
  become: true
  gpuops.runtime.gpu_host_facts:

- name: Find a kubeconfig
  ansible.builtin.import_tasks: borrow.yml

- name: Read the cluster
  ansible.builtin.import_tasks: read_cluster.yml
