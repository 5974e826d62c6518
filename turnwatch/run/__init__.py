"""`turnwatch run`: name the agent, leave a recorder beside it, and become it."""
