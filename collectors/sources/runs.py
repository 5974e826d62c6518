"""The folder that `turnwatch run` keeps for each agent, as its readers see it.

runs/sol-1a2b3c4d/run.json      who it is, and which processes stand behind its latest start
                  calls.jsonl   a record for each attempt, with dated copies beside it
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from collectors.model.run_advice import OTHER_WAYS
from collectors.model.views import SourceState

RUNS, RUN_FILE, CALLS_FILE = "runs", "run.json", "calls.jsonl"
_STARTS_WITHIN_S = 3.0


class Run(Struct, frozen=True):
    name: str
    program: str  # the command's first word; the others may hold a key
    cwd: str
    pid: int
    started_at: float
    pm2: str | None = None
    pm2_home: str | None = None
    logs: tuple[str, ...] = ()  # the files that its output goes to
    recorder_pid: int | None = None  # None until the recorder has caught up with its start
    was_entered: bool = False  # a tap has reported
    has_ended: bool = False


def run_in(folder: Path) -> Run | None:
    try:
        path = folder / RUN_FILE
        return msgspec.json.decode(path.read_bytes(), type=Run) if path.is_file() else None
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def runs_in(state: Path) -> dict[Path, Run]:
    """By their records, the latest start last."""
    with suppress(OSError):
        found = [(folder / CALLS_FILE, run) for folder in (state / RUNS).iterdir() if (run := run_in(folder))]
        return dict(sorted(found, key=lambda one: one[1].started_at))
    return {}


def wait_for_recorder(records: Path) -> None:
    """A short script may be over before its recorder has started."""
    deadline = time.monotonic() + _STARTS_WITHIN_S
    while (run := run_in(records.parent)) and run.recorder_pid is None and time.monotonic() < deadline:
        if abs(time.time() - run.started_at) > _STARTS_WITHIN_S:
            return
        time.sleep(0.02)


def trouble_with(run: Run, now: float) -> tuple[SourceState, str] | None:
    """Why the calls of this start are not being recorded."""
    if run.recorder_pid is None and abs(now - run.started_at) < 10 * _STARTS_WITHIN_S:
        return None
    if not run.has_ended and is_running(run.pid) and not (run.recorder_pid and is_running(run.recorder_pid)):
        return SourceState.UNREADABLE, "its recorder has ended, so new calls are not seen; restart the agent"
    if not run.was_entered:
        return (
            SourceState.NOT_UNDERSTOOD,
            f"the tap has not entered {run.program}, and enters only Python and Node. {OTHER_WAYS}",
        )
    return None


def under_way_mark(journal: Path, pid: int, since: float) -> Path:
    return journal.with_name(f".{journal.name}.calling-{pid}-{round(since * 1000)}")


def calling_since(journal: Path) -> float | None:
    """When the earliest call that is in flight began."""
    prefix, starts = f".{journal.name}.calling-", []
    with suppress(OSError):
        for name in os.listdir(journal.parent):  # noqa: PTH208 - names alone, once a second
            pid, _, since = name.removeprefix(prefix).partition("-")
            if name.startswith(prefix) and pid.isdecimal() and since.isdecimal() and is_running(int(pid)):
                starts.append(int(since) / 1000)
    return min(starts, default=None)


def is_running(pid: int) -> bool:
    import psutil

    try:
        return pid > 0 and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, OverflowError):
        return False
