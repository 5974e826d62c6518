"""What PM2 knows about its processes."""
