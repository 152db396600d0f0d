"""Benchmarks, beside the same work done with kubernetes.core."""
