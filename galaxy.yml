---
namespace: gpuops
name: runtime
version: 0.3.0
readme: README.md
authors:
  - The gpuops.runtime maintainers
description: Get NVIDIA GPUs working in Kubernetes pods, from containerd's handler to the workload's runtimeClassName.
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, kubernetes, nvidia, gpu, containerd, helm]
dependencies: {}
# Galaxy's schema requires this key. The collection has no public home yet.
repository: https://example.org/gpuops/runtime
build_ignore:
  - ".*"
  - "*.tar.gz"
  - "*__pycache__*"
  - extensions
  - Makefile
  - pyproject.toml
  - requirements-dev.txt
  - tests
