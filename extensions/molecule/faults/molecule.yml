---
# Faults of every link, planted one at a time, are diagnosed and repaired.
scenario:
  name: faults
  test_sequence:
    - side_effect ../shared/break.yml
    - side_effect
    - verify
