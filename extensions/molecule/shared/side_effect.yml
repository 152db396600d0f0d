---
- name: Go on with the rest of the case
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the case's step in tests/lab/cases
      ansible.builtin.raw: python -m lab case "$MOLECULE_SCENARIO_NAME" sequel
      changed_when: true
