"""One agent's folder in the state folder: the state that processes share, and the locks around it."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from breaker.files import (
    agent_folder,
    cause_of,
    make_private,
    nearest_existing,
    read_regular,
    replace_private,
    shown,
)
from breaker.machine.state import State
from breaker.reset.archive import Purpose
from breaker.views import Refusal, StepResult
from collectors.model.events import ResetCause

VERSION = 1
_STATE_LOCK_WAIT_S = 5.0
_PROBE_BYTES = 8192  # a block for the state, and one for the log of actions


class Busy(Refusal):
    """Another thread or process is acting on this agent."""


class Damaged(Refusal):
    """The state file is there and makes no sense."""


class Job(Struct, frozen=True):
    """A reset, pruning or undo in progress. It is saved before and after each step."""

    id: str  # also the name of its archive
    purpose: Purpose
    reason: str
    steps: tuple[str, ...]  # as described: the steps themselves may hold secrets
    saved_at: float
    cause: ResetCause = ResetCause.REQUESTED
    undoes: str | None = None
    note: StepResult | None = None
    results: tuple[StepResult, ...] = ()
    in_step: bool = False  # the step after the last result has begun
    stopped: tuple[str, ...] = ()  # PM2 processes that we may have stopped, and have not started
    unwatched: tuple[str, ...] = ()  # PM2 processes whose `watch` our stop turned off
    stopped_by_command: bool = False
    cleared: bool = False  # a step may have cleared the context

    @property
    def failed(self) -> bool:
        return any(not result.ok for result in self.results)

    @property
    def owes_start(self) -> bool:
        return bool(self.stopped) or self.stopped_by_command


class SharedState(Struct, frozen=True):
    """One file, so that a reset's intent and its cost to the budget are saved together."""

    version: int
    state: State
    jobs: int = 0  # how many were begun
    job: Job | None = None


class _Versioned(Struct):
    version: int


EMPTY = SharedState(VERSION, State())


class Store:
    def __init__(self, state_dir: Path, agent: str) -> None:
        self.state_dir = state_dir
        self.folder = agent_folder(state_dir, agent)
        self.archives = self.folder / "archive"
        self._path = self.folder / "state.json"

    def read(self) -> SharedState:
        try:
            text = read_regular(self._path)
            if msgspec.json.decode(text, type=_Versioned).version > VERSION:
                raise Refusal(f"{shown(self._path)} is from a newer turnwatch. Upgrade this one.")
            return msgspec.json.decode(text, type=SharedState)
        except FileNotFoundError:
            return EMPTY
        except OSError as error:
            raise self._unusable("read", error) from None
        except (ValueError, msgspec.DecodeError):
            raise Damaged(
                f"{shown(self._path)} is damaged, so the budget is unknown. "
                "Run `turnwatch breaker release` for this agent to set it aside and start again."
            ) from None

    def update(self, change: Callable[[SharedState], SharedState]) -> SharedState:
        with self._locked("state.lock", _STATE_LOCK_WAIT_S):
            record = change(self.read())
            try:
                replace_private(self._path, msgspec.json.encode(record))
            except OSError as error:
                raise self._unusable("write", error) from None
            return record

    def change_state(self, change: Callable[[State], State]) -> State:
        return self.update(lambda record: replace(record, state=change(record.state))).state

    def is_saved(self) -> bool:
        return os.path.lexists(self._path)

    def saved_at(self) -> float | None:
        try:
            return self._path.stat().st_mtime
        except OSError:
            return None

    def write_problem(self) -> str | None:
        """Why nothing could be recorded now. The trial leaves no file and no folder behind."""
        try:
            with tempfile.TemporaryFile(dir=nearest_existing(self.folder)) as probe:
                probe.write(os.urandom(_PROBE_BYTES))
        except OSError as error:
            return str(self._unusable("write", error))
        return None

    def acting(self, wait_s: float = 0.0) -> contextlib.AbstractContextManager[None]:
        """Held for a whole job. A kill frees it, so a saved job without it is a half-done one."""
        return self._locked("action.lock", wait_s)

    def set_aside(self) -> Path:
        aside = self._path.with_name(f"state.damaged-{time.time_ns()}.json")
        with self._locked("state.lock", _STATE_LOCK_WAIT_S):
            try:
                self._path.rename(aside)
                # With no file at all, a running watcher would take it for deleted.
                replace_private(self._path, msgspec.json.encode(EMPTY))
            except OSError as error:
                raise self._unusable("write", error) from None
        return aside

    @contextlib.contextmanager
    def _locked(self, name: str, wait_s: float) -> Iterator[None]:
        from filelock import FileLock, Timeout

        # A new object each time, so that it shuts out our own other threads as well.
        lock = FileLock(self.folder / name, mode=0o600)
        try:
            make_private(self.folder)
            lock.acquire(timeout=wait_s)
        except Timeout:
            raise Busy("Another turnwatch is acting on this agent. Try again when it is done.") from None
        except OSError as error:
            raise self._unusable("write", error) from None
        try:
            yield
        finally:
            lock.release()

    def _unusable(self, verb: str, error: OSError) -> Refusal:
        return Refusal(
            f"Cannot {verb} {shown(self._path)}: {cause_of(error)}. Nothing is done without a record of it. "
            "Put that right, or set TURNWATCH_HOME to a folder that can be written."
        )
