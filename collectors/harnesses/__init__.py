"""Readers for the agents that people already run: one file each, behind the interface in `harness`."""
