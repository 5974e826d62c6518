"""The part that is shared by every harness that tells half of its story in SQLite and half in a log."""
