"""The breaker as values and functions of values: it is handed the time, and touches no file."""
