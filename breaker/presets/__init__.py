"""The safe way to clear a session of each harness: one file each, behind the interface in `preset`."""
