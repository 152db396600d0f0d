---
- name: Read the hosts
  ansible.builtin.import_tasks: read.yml

- name: Judge and report
  ansible.builtin.import_tasks: report.yml
