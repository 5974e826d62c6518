"""From one record, in any syntax, to what it says about a call. Pure, and shared by logs and journals."""
