"""Where turnwatch keeps its own files."""

import os
from pathlib import Path

import platformdirs


def state_dir() -> Path:
    """History, archives and the breaker's state."""
    home = os.environ.get("TURNWATCH_HOME")
    return Path(home).expanduser().absolute() if home else platformdirs.user_state_path("turnwatch")


def config_dir() -> Path:
    """The user's own `turnwatch.toml` and `themes/`."""
    return platformdirs.user_config_path("turnwatch")
