"""The dashboard: it draws snapshots and sends commands."""
