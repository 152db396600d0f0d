---
# A device plugin and a model server were installed by Helm without the class.
scenario:
  name: helm_values
