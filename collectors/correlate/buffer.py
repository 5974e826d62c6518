"""One stream's or one table's observations, in the order in which they were written."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct, structs

from collectors.model.events import Proof
from collectors.model.observation import Draft, Facts, Observation

Held = TypeVar("Held", bound=Facts)


class SavedBuffer(Struct):
    final: list[Observation]
    settled_early: set[int]


class Written(NamedTuple):
    """The file's time when an observation was read: exact for the last one read, and a ceiling for the rest."""

    at: float
    is_old: bool  # the file was put there with this already in it


class _Buffer(ABC, Generic[Held]):
    """Holds observations until the timeline has settled them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.final: list[Held] = []
        self._tentative: list[Held] = []  # the next line or an update of the row may still change these
        self._settled_early: set[int] = set()
        self.has_more = False  # set by a source whose buffers are read each at its own pace
        self.shows_model = False  # its source names a model, or shows a call beyond doubt
        self.written: dict[int, Written | None] = {}  # by serial, once the past has been read

    @abstractmethod
    def observations(self) -> list[Observation]: ...

    def held(self) -> list[Held]:
        return self.final + self._tentative

    def add(self, observation: Held) -> None:
        if observation.serial in self._settled_early:
            self._settled_early.discard(observation.serial)
        else:
            self.final.append(observation)

    def extend(self, observations: Iterable[Held]) -> None:
        if not self._settled_early:
            self.final += observations
            return
        for observation in observations:
            self.add(observation)

    def revise(self, tentative: Iterable[Held]) -> None:
        self._tentative = [one for one in tentative if one.serial not in self._settled_early]

    def retract(self, serials: set[int]) -> set[int]:
        """Take back some that were final. Returns those for which it is too late."""
        present = {one.serial for one in self.final}
        self.final = [one for one in self.final if one.serial not in serials]
        return serials - present

    def mark(self, written: Written | None) -> None:
        """Applies to the observations that have come since the last mark."""
        self.written = {one.serial: self.written.get(one.serial, written) for one in self.held()}

    def save(self, *, also_final: int = 0) -> SavedBuffer:
        """With the first few tentative observations taken as final. The rest are their reader's to keep."""
        return SavedBuffer(self.observations()[: len(self.final) + also_final], set(self._settled_early))

    def finalize(self, serials: Collection[int]) -> None:
        self.final = [one for one in self.final if one.serial not in serials]
        self._settled_early.update(one.serial for one in self._tentative if one.serial in serials)
        self.revise(self._tentative)


class ObservationBuffer(_Buffer[Observation]):
    def observations(self) -> list[Observation]:
        return self.held()

    def restore(self, saved: SavedBuffer) -> None:
        self.final, self._settled_early = saved.final, saved.settled_early


class DraftBuffer(_Buffer[Draft]):
    """For a harness's reader, which goes on adding to its last call after that has been shown."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.shows_model = True

    def observations(self) -> list[Observation]:
        return [structs.replace(one.frozen(), proof=Proof.OBSERVED) for one in self.held()]

    def restore(self, saved: SavedBuffer) -> None:
        self.final, self._settled_early = [one.draft() for one in saved.final], saved.settled_early


Buffer = ObservationBuffer | DraftBuffer
