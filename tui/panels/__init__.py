"""What each panel shows: pure functions from a scene and some room to a drawing."""
