"""The latest events of one agent, held open so that a row and a log line can become one event."""

from bisect import insort
from math import inf

from msgspec import Struct, structs

from collectors.model.observation import Draft, joined

MAX_PENDING = 128
# A record that says too little is kept back for this long, in case the next one explains it.
_HELD_S = 10.0


class PendingEvent(Struct, omit_defaults=True, rename={"observation": "sighting"}):
    observation: Draft
    awaits: str | None = None  # the kind of record that may turn out to be of the same event
    until: float = inf  # a later record is not
    is_held: bool = False

    @property
    def time(self) -> float:
        return self.observation.time or 0


class PendingEvents(Struct):
    entries: list[PendingEvent] = []
    serial: int = 0

    def add(self, observation: Draft, awaits: str | None = None, *, is_held: bool = False) -> PendingEvent:
        observation.serial = self.serial = self.serial + 1
        entry = PendingEvent(observation, awaits, is_held=is_held)
        insort(self.entries, entry, key=lambda one: one.time)
        return entry

    def awaiting(self, record: str, session: str | None, time: float) -> list[PendingEvent]:
        """Oldest first. No session stands for any."""
        return [
            entry
            for entry in self.entries
            if entry.awaits == record and session in (None, entry.observation.session) and time <= entry.until
        ]

    def join(self, entry: PendingEvent, row: Draft) -> None:
        """The entry is of a line, and its row has come. The row stands for both, at the line's time."""
        line, entry.observation = entry.observation, row
        row.serial = line.serial
        self.add_to(entry, line)

    def add_to(self, entry: PendingEvent, line: Draft) -> None:
        """The same, where the row came first. It is changed in place, because its dialogue holds it too."""
        both = structs.replace(joined(entry.observation, line), time=line.time)
        for name, value in structs.asdict(both).items():
            setattr(entry.observation, name, value)
        entry.awaits, entry.is_held = None, False

    def release(self, now: float) -> bool:
        """Show what has been held for long enough. True if there was any."""
        due = [entry for entry in self.entries if entry.is_held and now - entry.time >= _HELD_S]
        for entry in due:
            entry.is_held = False
        return bool(due)

    def close_oldest(self) -> list[Draft]:
        closed = [entry.observation for entry in self.entries[:-MAX_PENDING]]
        del self.entries[:-MAX_PENDING]
        return closed

    def shown(self) -> list[Draft]:
        return [entry.observation for entry in self.entries if not entry.is_held]
