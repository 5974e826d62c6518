"""What every source offers to the merge: lanes of sightings, each in the order in which it was written."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from collectors.sighting import Sighting
from collectors.snapshot import SourceState, SourceView


class SavedLane(Struct):
    final: list[Sighting]
    settled_early: set[int]


class Written(NamedTuple):
    """The file's time when a sighting was read: exact for the last one read, and a ceiling for the rest."""

    at: float
    is_old: bool  # the file was put there with this already in it


class Lane:
    """Holds sightings until the timeline has settled them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.final: list[Sighting] = []
        self._tentative: list[Sighting] = []  # the next line or an update of the row may still change these
        self._settled_early: set[int] = set()
        self.has_more = False  # set by a source whose lanes are read each at its own pace
        self.written: dict[int, Written | None] = {}  # by serial, once the past has been read

    def add(self, sighting: Sighting) -> None:
        if sighting.serial in self._settled_early:
            self._settled_early.discard(sighting.serial)
        else:
            self.final.append(sighting)

    def extend(self, sightings: Sequence[Sighting]) -> None:
        if not self._settled_early:
            self.final += sightings
            return
        for sighting in sightings:
            self.add(sighting)

    def revise(self, tentative: Sequence[Sighting]) -> None:
        self._tentative = [one for one in tentative if one.serial not in self._settled_early]

    def sightings(self) -> list[Sighting]:
        return self.final + self._tentative

    def mark(self, written: Written | None) -> None:
        """Applies to the sightings that have come since the last mark."""
        self.written = {one.serial: self.written.get(one.serial, written) for one in self.sightings()}

    def save(self, *, also_final: int = 0) -> SavedLane:
        """With the first few tentative sightings taken as final. The rest are their reader's to keep."""
        return SavedLane(self.final + self._tentative[:also_final], set(self._settled_early))

    def restore(self, saved: SavedLane) -> None:
        self.final, self._settled_early = saved.final, saved.settled_early

    def settle(self, serials: Collection[int]) -> None:
        self.final = [one for one in self.final if one.serial not in serials]
        self._settled_early.update(one.serial for one in self._tentative if one.serial in serials)
        self.revise(self._tentative)


class Source(Protocol):
    path: Path

    @property
    def lanes(self) -> Sequence[Lane]: ...

    @property
    def written_at(self) -> float | None:
        """When the agent last wrote to it."""

    def read(self, now: float | None, *, to_end: bool) -> bool:
        """Read a bounded amount; False when there was nothing new.

        `now` is given once the past has been read, so that what turns up was written this instant.
        `to_end` says that nothing more will be written.
        """

    def progress(self) -> tuple[int, int]:
        """Bytes read, and bytes in all."""

    def views(self) -> list[SourceView]: ...

    def close(self) -> None: ...


def view_of_error(path: Path, role: str, error: OSError) -> SourceView:
    if isinstance(error, FileNotFoundError):
        return SourceView(str(path), role, SourceState.MISSING, "it does not exist; it is read once it does")
    fix = "run turnwatch as the agent's user" if isinstance(error, PermissionError) else "check the path"
    return SourceView(str(path), role, SourceState.UNREADABLE, f"{error.strerror or error}; {fix}")
