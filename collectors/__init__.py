"""Files and databases in, health out. Nothing here writes to an agent's files."""
