"""The part that is shared by every harness that tells half of its state in SQLite and half in a log."""
