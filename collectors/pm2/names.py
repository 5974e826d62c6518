"""How PM2 names its files."""

import os
import re
from pathlib import Path

from collectors.patterns import lazy

DAEMON_LOG = "pm2.log"
_STREAM_LOG = lazy(r"(?P<app>.+?)[-._](?:std)?(?P<stream>out|err)(?:ors?|put)?(?:-\d+)?", re.IGNORECASE)
_BARE_STREAM = lazy(r"(?:std)?(?P<stream>out|err)(?:ors?|put)?(?:-\d+)?|combined|all", re.IGNORECASE)


def default_home() -> Path:
    return Path(os.environ.get("PM2_HOME") or "~/.pm2").expanduser().absolute()


def as_in_file_names(app: str) -> str:
    return re.sub(r"[^a-zA-Z0-9.-]", "-", app)


def parse_log_name(file_name: str) -> tuple[str, str]:
    """The app ("" if the name does not say) and the stream ("out", "err", or "" for both)."""
    path = Path(file_name.removesuffix(".gz"))
    stem = path.stem
    if path.suffix in (".out", ".err"):
        return stem, path.suffix[1:]
    if named := _BARE_STREAM.fullmatch(stem):
        return "", (named["stream"] or "").lower()
    if named := _STREAM_LOG.fullmatch(stem):
        return named["app"], named["stream"].lower()
    return re.sub(r"[-._]combined(-\d+)?$", "", stem), ""


def is_module(app: str) -> bool:
    """pm2-logrotate and its like run as PM2 apps."""
    return app.startswith("pm2-")
