"""Readers for the agents that people already run: a package each, behind the interface in `harness`."""
