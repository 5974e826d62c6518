"""Set an agent's protection up, and say whether it has any now."""
