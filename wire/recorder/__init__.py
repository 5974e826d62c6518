"""The process that `turnwatch run` leaves beside an agent. It turns what the taps copy into records."""
