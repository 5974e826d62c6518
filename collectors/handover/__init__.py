"""What each reset kept and lost, and what one would cost now."""
