"""The dashboard's snapshot, served to Prometheus."""
