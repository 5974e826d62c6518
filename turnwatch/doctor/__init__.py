"""What was understood of an agent's files, what was not, and the config that would settle it."""
