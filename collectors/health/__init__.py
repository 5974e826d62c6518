"""From events to streaks, incidents, occupancy and a verdict. Pure: time is an argument."""
