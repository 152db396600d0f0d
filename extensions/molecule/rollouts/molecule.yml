---
# Discovery in a mixed cluster, the one-GPU deadlock, and drift.
scenario:
  name: rollouts
  test_sequence:
    - side_effect ../shared/break.yml
    - side_effect
    - verify
