"""turnwatch's own record of the past, which outlives rotation and `pm2 flush`."""
