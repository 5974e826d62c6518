"""One call is one event, however many lines, files and rows show it."""
