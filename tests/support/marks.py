"""Marks for single cases of a test."""

import pytest


def slow(*values):
    """A case that the default run leaves out."""
    return pytest.param(*values, marks=pytest.mark.slow)
