"""Plan and carry out a reset, an undo or a pruning."""
