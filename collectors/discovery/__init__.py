"""Find the agents in the paths that a user names, or under PM2."""
