"""A loopback model provider that fails on cue, for tests and benchmarks."""
