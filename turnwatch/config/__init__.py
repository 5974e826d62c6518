"""`turnwatch.toml`: find it, read it, check it, trust it and add to it."""
