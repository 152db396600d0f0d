---
# Nodes that have only a driver, a controller with no kubeconfig, and in the end `remove`.
scenario:
  name: default
