"""How PM2 names its files."""

import os
import re
from pathlib import Path

DAEMON_LOG = "pm2.log"


def default_home() -> Path:
    return Path(os.environ.get("PM2_HOME") or "~/.pm2").expanduser().absolute()


def as_in_file_names(app: str) -> str:
    return re.sub(r"[^a-zA-Z0-9.-]", "-", app)


def is_module(app: str) -> bool:
    """pm2-logrotate and its like run as PM2 apps."""
    return app.startswith("pm2-")
