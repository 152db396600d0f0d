---
- name: Assert the repaired state
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the case's step in tests/lab/cases
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, case, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}", repaired]
      changed_when: false
