---
# A config that takes CRI down, a run that is killed midway, and a handler that is in use.
# The run that heals is from the installed tarball.
scenario:
  name: node_safety
  test_sequence:
    - side_effect ../shared/break.yml
    - side_effect
    - verify
