"""The safe way to clear a session of each harness, behind the interface in `preset`."""
