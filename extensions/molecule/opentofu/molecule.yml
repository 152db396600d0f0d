---
# An apply fails for want of the class, main.tf is edited, and the next apply works.
scenario:
  name: opentofu
  test_sequence:
    - side_effect ../shared/break.yml
    - side_effect
    - verify
