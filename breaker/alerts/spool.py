"""A target's queue in a file that processes share, or in memory for as long as the disk fails."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from breaker.alerts.queue import AlertQueue
from breaker.files import cause_of, make_private, read_regular, replace_private
from breaker.settings import AlertTarget

if TYPE_CHECKING:
    from filelock import BaseFileLock

Change = Callable[[AlertQueue], None]
_LOCK_WAIT_S = 0.25
# On a disk that stays full, stop collecting changes to replay: what is in memory is then the truth.
_MAX_UNSAVED = 1000


class Spool:
    """No method raises."""

    def __init__(self, target: AlertTarget, folder: Path) -> None:
        # Not the headers: alerts that a wrong token held back should go out once it is put right.
        identity = ascii((target.kind, target.url and target.url.reveal(), target.argv, target.cwd))
        self._path = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"
        self._guard = threading.Lock()
        self._queue = AlertQueue()
        self._unsaved: list[Change] = []
        self.trouble: str | None = None

    def read(self) -> AlertQueue:
        """A copy, with what other processes did."""
        with self._guard:
            self._sync()
            return msgspec.structs.replace(self._queue, waiting=list(self._queue.waiting))

    def change(self, change: Change) -> None:
        with self._guard:
            change(self._queue)
            if len(self._unsaved) <= _MAX_UNSAVED:
                self._unsaved.append(change)
            self._sync()

    @contextmanager
    def turn_to_send(self) -> Iterator[bool]:
        """Whether this process may deliver now. The lock goes with the process, however that ends."""
        with ExitStack() as held:
            try:
                held.enter_context(self._lock(".sending", 0))
                ours = True
            except OSError as error:
                # Where no lock can be had, twice is better than never.
                ours = not isinstance(error, TimeoutError)
            yield ours

    def _sync(self) -> None:
        if not self._unsaved:
            with suppress(OSError):
                self._load()
            return
        try:
            with self._lock(".lock", _LOCK_WAIT_S):
                if len(self._unsaved) <= _MAX_UNSAVED:
                    self._load()
                replace_private(self._path, msgspec.json.encode(self._queue))
            self._unsaved.clear()
            self.trouble = None
        except TimeoutError:
            return  # another process is writing; the next call catches up
        except OSError as error:
            self.trouble = (
                f"Cannot store alerts in {self._path.parent} ({cause_of(error)}). "
                "They are sent from memory, and a restart would lose any that are waiting."
            )

    def _load(self) -> None:
        # A missing or damaged file is replaced by what we know.
        with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            self._queue = msgspec.json.decode(read_regular(self._path), type=AlertQueue)
            for change in self._unsaved:
                change(self._queue)

    def _lock(self, suffix: str, timeout_s: float) -> "BaseFileLock":
        from filelock import FileLock

        make_private(self._path.parent)
        return FileLock(self._path.with_suffix(suffix), timeout=timeout_s, mode=0o600)
