"""The latest events of one agent, held open so that a row and a log line can become one event."""

from bisect import insort
from math import inf

from msgspec import Struct, structs

from collectors.sighting import Sighting, joined

OPEN_ENTRIES = 128
# A record that says too little is kept back for this long, in case the next one explains it.
_HELD_S = 10.0


class Entry(Struct, omit_defaults=True):
    sighting: Sighting
    awaits: str | None = None  # the kind of record that may turn out to be of the same event
    until: float = inf  # a later record is not
    is_held: bool = False

    @property
    def time(self) -> float:
        return self.sighting.time or 0


class Ledger(Struct):
    entries: list[Entry] = []
    serial: int = 0

    def add(self, sighting: Sighting, awaits: str | None = None, *, is_held: bool = False) -> Entry:
        sighting.serial = self.serial = self.serial + 1
        entry = Entry(sighting, awaits, is_held=is_held)
        insort(self.entries, entry, key=lambda one: one.time)
        return entry

    def awaiting(self, record: str, session: str | None, time: float) -> list[Entry]:
        """Oldest first. No session stands for any."""
        return [
            entry
            for entry in self.entries
            if entry.awaits == record and session in (None, entry.sighting.session) and time <= entry.until
        ]

    def join(self, entry: Entry, row: Sighting) -> None:
        """The entry is of a line, and its row has come. The row stands for both, at the line's time."""
        line, entry.sighting = entry.sighting, row
        row.serial = line.serial
        self.add_to(entry, line)

    def add_to(self, entry: Entry, line: Sighting) -> None:
        """The same, where the row came first. It is changed in place, because its dialogue holds it too."""
        both = joined(entry.sighting, line)
        both.time = line.time
        for name, value in structs.asdict(both).items():
            setattr(entry.sighting, name, value)
        entry.awaits, entry.is_held = None, False

    def release(self, now: float) -> bool:
        """Show what has been held for long enough. True if there was any."""
        due = [entry for entry in self.entries if entry.is_held and now - entry.time >= _HELD_S]
        for entry in due:
            entry.is_held = False
        return bool(due)

    def close_oldest(self) -> list[Sighting]:
        closed = [entry.sighting for entry in self.entries[:-OPEN_ENTRIES]]
        del self.entries[:-OPEN_ENTRIES]
        return closed

    def shown(self) -> list[Sighting]:
        return [entry.sighting for entry in self.entries if not entry.is_held]
