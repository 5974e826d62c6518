"""Everything that acts: reset steps, archive and undo, the circuit breaker, alerts."""
