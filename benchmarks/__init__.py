"""Measure turnwatch beside its peers: `python -m benchmarks --help`."""
