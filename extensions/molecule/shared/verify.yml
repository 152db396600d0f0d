---
- name: Assert the repaired state
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the case's step in tests/lab/cases
      ansible.builtin.raw: python -m lab case "$MOLECULE_SCENARIO_NAME" repaired
      changed_when: false
