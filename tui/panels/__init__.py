"""What each panel shows: functions from a scene and some room to a drawing."""
