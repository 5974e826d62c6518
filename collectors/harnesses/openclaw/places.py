"""Where OpenClaw keeps its state and writes its log."""

import os
from contextlib import suppress
from pathlib import Path

from collectors.harnesses.harness import folder_in
from collectors.harnesses.settings import setting
from collectors.model.patterns import lazy

STATE_FOLDER = ".openclaw"
EARLIER_STATE_FOLDERS = (".clawdbot", ".moltbot")
TABLE = "transcript_events"
_DAILY_LOG = "openclaw-*[0-9][0-9]-[0-9][0-9].log"
# The config is JSON5, so keys may be bare and strings in either quotes.
_LOG_FILE = lazy(
    rb"""\blogging["']?\s*:\s*\{(?:[^{}]|\{[^{}]*\}){0,4000}?\bfile["']?\s*:\s*["']([^"'\n\0]+)["']"""
)
_COMMENT_LINE = lazy(rb"(?m)^\s*//.*")


def state_folders() -> list[Path]:
    if (named := folder_in("OPENCLAW_STATE_DIR")) is not None:
        return [named]
    above, profile = folder_in("OPENCLAW_HOME") or Path.home(), os.environ.get("OPENCLAW_PROFILE", "default")
    if profile not in ("", "default"):
        return [above / f"{STATE_FOLDER}-{profile}"]
    return state_folders_in(above)


def state_folders_in(above: Path) -> list[Path]:
    """The usual one and each profile's. An upgrade leaves the earlier name behind as a link."""
    usual = above / STATE_FOLDER
    earlier = [above / name for name in EARLIER_STATE_FOLDERS if not usual.exists()]
    return [usual, *earlier, *sorted(above.glob(f"{STATE_FOLDER}-*"))]


def log_folder(state: Path) -> Path:
    """A copy of a machine's files has its `tmp` beside the state folder."""
    import tempfile

    fallback = Path(tempfile.gettempdir()) / f"openclaw-{os.getuid()}"
    usual = Path("/tmp/openclaw")
    return next(filter(os.path.isdir, (state.parent / "tmp/openclaw", usual, fallback)), usual)


def logs_of(state: Path) -> list[Path]:
    """Oldest first."""
    config = folder_in("OPENCLAW_CONFIG_PATH") if state in state_folders()[:1] else None
    if (named := setting(config or state / "openclaw.json", _log_file)) is not None:
        return [named]
    with suppress(OSError):
        return sorted(log_folder(state).glob(_DAILY_LOG), key=lambda log: log.name[-14:])
    return []


def _log_file(text: bytes) -> Path | None:
    found = _LOG_FILE.search(_COMMENT_LINE.sub(b"", text))
    return Path(os.path.expanduser(os.fsdecode(found[1]))).absolute() if found else None  # noqa: PTH111
