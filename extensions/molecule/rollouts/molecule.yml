---
# Discovery in a mixed cluster, the one-GPU deadlock, and drift.
# The run that unblocks is from an install of the last commit, through Git.
scenario:
  name: rollouts
  test_sequence:
    - side_effect ../shared/break.yml
    - side_effect
    - verify
