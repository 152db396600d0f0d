---
# An LLMKube pod is scheduled but has no device file.
scenario:
  name: inferenceservice
