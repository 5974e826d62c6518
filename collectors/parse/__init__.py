"""Bytes and text in, stamps and fields out. Nothing here knows what they mean."""
