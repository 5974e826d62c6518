"""The unit of the merge."""

from msgspec import Struct

from collectors.correlate.buffer import Written
from collectors.correlate.classify import classify
from collectors.model.events import Kind
from collectors.model.observation import Observation, joined

Member = tuple[str, int]  # a buffer's name, and a serial in it


class Node(Struct, eq=False, gc=False):
    """One event as far as it has been merged."""

    observation: Observation
    kind: Kind
    time: float | None  # the observation's, corrected for its buffer's time zone
    members: tuple[Member, ...]
    written: Written | None = None

    def joined(self, other: "Node") -> "Node":
        both = joined(self.observation, other.observation)
        time = self.time if both.time == self.observation.time else other.time
        written = min(filter(None, (self.written, other.written)), default=None)
        return Node(both, classify(both), time, self.members + other.members, written)
