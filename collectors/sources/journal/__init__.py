"""SQLite turn journals, read without disturbing their writer."""
