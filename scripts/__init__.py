"""Tools for those who work on turnwatch. They are not installed with it."""
