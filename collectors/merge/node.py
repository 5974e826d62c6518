"""The unit of the merge."""

from collectors.classify import classify
from collectors.sighting import Sighting, joined
from collectors.source import Written

Member = tuple[str, int]  # a lane's name, and a serial in it


class Node:
    """One event as far as it has been merged."""

    __slots__ = ("kind", "members", "sighting", "time", "written")

    def __init__(
        self,
        sighting: Sighting,
        time: float | None,
        members: tuple[Member, ...],
        written: Written | None = None,
    ) -> None:
        self.sighting = sighting
        self.time = time  # the sighting's, corrected for its lane's time zone
        self.members = members
        self.written = written
        self.kind = classify(sighting)

    def joined(self, other: "Node") -> "Node":
        both = joined(self.sighting, other.sighting)
        time = self.time if both.time == self.sighting.time else other.time
        return Node(
            both,
            time,
            self.members + other.members,
            min(filter(None, (self.written, other.written)), default=None),
        )
