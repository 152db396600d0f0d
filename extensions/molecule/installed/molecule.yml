---
# The collection, installed from its tarball and from Git, does cases A and C.
scenario:
  name: installed
  test_sequence:
    - side_effect ../shared/break.yml
    - side_effect
    - verify
