"""The unit of the merge."""

from msgspec import Struct

from collectors.classify import classify
from collectors.events import Kind
from collectors.sighting import Sighting, joined
from collectors.source import Written

Member = tuple[str, int]  # a lane's name, and a serial in it


class Node(Struct, eq=False, gc=False):
    """One event as far as it has been merged."""

    sighting: Sighting
    kind: Kind
    time: float | None  # the sighting's, corrected for its lane's time zone
    members: tuple[Member, ...]
    written: Written | None = None

    def joined(self, other: "Node") -> "Node":
        both = joined(self.sighting, other.sighting)
        time = self.time if both.time == self.sighting.time else other.time
        written = min(filter(None, (self.written, other.written)), default=None)
        return Node(both, classify(both), time, self.members + other.members, written)
