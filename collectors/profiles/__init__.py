"""From one record, in any syntax, to what it says about a call. Logs and journals share it."""
