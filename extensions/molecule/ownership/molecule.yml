---
# Hand-made classes keep RKE2's chart from installing, and there is no device plugin.
scenario:
  name: ownership
