"""What passes between an agent and its provider: the dialects, and the record of a call."""
