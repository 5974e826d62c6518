"""The history as the rest uses it: trouble with it is a warning, and never stops the watching."""

import sqlite3
from collections.abc import Callable, Generator, Sequence
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from collectors.model.events import Event
from collectors.monitor import Monitor

if TYPE_CHECKING:
    from turnwatch.history.store import Store, Stored

T = TypeVar("T")
FILE_NAME = "history.db"
OnEvents = Callable[[Sequence[Event]], None]
Steps = Generator[float, None, T]  # long work in short steps, each of which gives the share that is done


def completed(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result


class Unavailable(Exception):
    """The history could not be used this time, and the user has been told why."""


class History:
    """For one thread. Nothing is created, and sqlite-utils is not imported, until it is needed."""

    def __init__(self, state_dir: Path, warn: Callable[[str], None]) -> None:
        self.path = state_dir / FILE_NAME
        self.era = 0  # goes up when a damaged file is set aside: what was stored before is no longer there
        self.warn = warn
        self._is_sound: bool | None = None
        self._store: Store | None = None

    def close(self) -> None:
        if self._store is not None:
            self._store.close()
        self._store = None

    def agents(self) -> list[str]:
        try:
            return self.use(lambda store: store.agents()) if self.path.exists() else []
        except Unavailable:
            return []

    def is_sound(self) -> bool:
        """Finds damage before any event has been handed on, at the cost of reading the whole file."""
        if self._is_sound is None:
            try:
                self._is_sound = self.path.exists() and self.use(lambda store: store.check())
            except Unavailable:
                self._is_sound = False
        return self._is_sound

    def is_longer_than(self, agent: str, events: int) -> bool:
        try:
            return self.path.exists() and self.use(lambda store: store.id_from_end(agent, events)) > 0
        except Unavailable:
            return False

    def stored(self, agent: str) -> "Stored | None":
        """Raises `Unavailable`."""
        return self.use(lambda store: store.stored(agent)) if self.path.exists() else None

    def resume(self, monitor: Monitor, on_events: OnEvents | None = None, *, last: int | None = None) -> int:
        """`resuming`, all at once."""
        return completed(self.resuming(monitor, on_events, last=last))

    def resuming(
        self, monitor: Monitor, on_events: OnEvents | None = None, *, last: int | None = None
    ) -> Steps[int]:
        """Give a new monitor its stored past, or the `last` events of it. Returns the generation that it is at.

        After `Unavailable` the monitor may hold a part of the past, and is not to be used.
        """
        agent, era = monitor.spec.name, self.era
        stored = self.stored(agent)
        if stored is None or self.use(lambda _: monitor.is_new_host(stored.position.checkpoint)):
            return 0
        reached = self.use(lambda store: store.id_from_end(agent, last)) if last else 0
        while reached < stored.last_id:
            events, reached = self.use(methodcaller("events", agent, reached, stored.last_id))
            monitor.add_past(events)
            if on_events is not None:
                on_events(events)
            yield reached / stored.last_id
            if era != self.era:
                raise Unavailable
        self.use(lambda _: monitor.restore(stored.position.checkpoint))
        return stored.position.generation

    def use(self, work: Callable[["Store"], T]) -> T:
        """Raises `Unavailable`, or `UserError` for a file from a newer version."""
        from turnwatch.history.store import Damaged, Store, set_aside

        try:
            try:
                self._store = self._store or Store(self.path)
                return work(self._store)
            except (Damaged, msgspec.DecodeError) as damage:
                self.close()
                self.era += 1
                self.warn(
                    f"The history was damaged ({damage}). It is kept as {set_aside(self.path)}, "
                    "and a new one starts from what is still in the agents' files."
                )
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self.warn(f"The history in {self.path} cannot be used ({cause}). Check the folder and the disk.")
        raise Unavailable
