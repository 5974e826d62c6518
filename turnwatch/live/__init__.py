"""Following agents as they run: the engine behind the dashboard and `watch`."""
