"""The past on the live screen: the same stages, with a playhead for a clock. It never acts or alerts."""
