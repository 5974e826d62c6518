"""From events to streaks, incidents, occupancy and a verdict. The time is always an argument."""
