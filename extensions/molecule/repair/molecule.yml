---
# The demo's three faults, and one repair.
ansible:
  playbooks:
    converge: ../shared/repair.yml
scenario:
  name: repair
  test_sequence:
    - side_effect ../shared/break.yml
    - check
    - verify ../shared/untouched.yml
    - converge
    - verify
    - idempotence
    - verify ../shared/untouched.yml
    - side_effect
