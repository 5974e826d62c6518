"""Colours and stylesheets, as data."""
