"""Real Kubernetes, containerd and Helm for the tests and the demo. See docs/testing.md."""
