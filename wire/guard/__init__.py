"""The optional proxy that retries cut streams."""
