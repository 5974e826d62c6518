"""Whole turns, conversation included, read from a journal on request and never stored."""
