"""The merged order of one agent's events: a settled past, and a recent part that is merged afresh.

A late line or row can change what a recent call was. Merging the recent part again from its sightings,
instead of patching events, makes the result independent of the order in which the sources were read.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from math import inf

from collectors.merge.align import weave
from collectors.merge.node import Node
from collectors.merge.skew import find_skew, unique_times
from collectors.sighting import Sighting, Timing
from collectors.source import Lane

# How far one source may lag behind another, in events, and still be merged with it.
UNSETTLED = 300
_MERGED_AHEAD_S = 1000.0
JOURNAL_LANE = "journal:"


class Timeline:
    def __init__(self) -> None:
        self.skews: dict[str, float] = {}  # for "log" and "journal" stamps that have no zone

    def merge(self, lanes: Sequence[Lane], unfinished: Sequence[Sequence[Lane]] = ()) -> list[Node]:
        """`unfinished` holds the lanes of each source that has more to be read."""
        contents = [(lane.name, sightings) for lane in lanes if (sightings := lane.sightings())]
        self._learn_skews(contents)
        # A quiet error log may be months ahead of a busy one; that part of it can wait.
        horizon = min((self._reach(source) for source in unfinished), default=inf) + _MERGED_AHEAD_S
        merged: list[Node] = []
        marks = {lane.name: lane.written for lane in lanes}
        # Lanes with facts go first: the thinner ones then find their partners already there.
        for name, sightings in sorted(contents, key=lambda content: _thinness(content[1])):
            skew = self.skews.get(_family(name), 0.0)
            written = marks[name].get
            nodes = (
                Node(one, _time(one, skew), ((name, one.serial),), written(one.serial)) for one in sightings
            )
            merged = weave(merged, list(takewhile(lambda node: (node.time or 0) <= horizon, nodes)))
        return merged

    def _reach(self, lanes: Sequence[Lane]) -> float:
        """The latest time in a source's lanes; if they have none, they may lie anywhere."""
        times = (
            _time(one, self.skews.get(_family(lane.name), 0.0)) for lane in lanes for one in lane.sightings()
        )
        return max(filter(None, times), default=inf)

    def _learn_skews(self, contents: Sequence[tuple[str, list[Sighting]]]) -> None:
        if len(contents) < 2:
            return
        zoned: dict[object, float] = {}
        local: dict[str, list[Sighting]] = {}
        for name, sightings in contents:
            timing = next((one.timing for one in sightings[:20] if one.timing), None)
            if timing is Timing.LOCAL and len(sightings) > len(local.get(_family(name), ())):
                local[_family(name)] = sightings
            elif timing is Timing.ZONED:
                zoned |= unique_times(sightings)
        if not zoned and len(local) == 2:
            zoned = unique_times(local.pop("log"))
        for family, sightings in local.items():
            if zoned and (skew := find_skew(sightings, zoned)) is not None:
                self.skews[family] = skew


def frontier(merged: list[Node], unfinished: Sequence[Sequence[Lane]]) -> tuple[int, int | None]:
    """How far every unfinished source reaches in the merged order, and which of them is furthest behind."""
    source_of = {lane.name: index for index, lanes in enumerate(unfinished) for lane in lanes}
    waiting = set(range(len(unfinished)))
    if not waiting:
        return len(merged), None
    for at in range(len(merged) - 1, -1, -1):
        for name, _ in merged[at].members:
            if waiting == {source_of.get(name)}:
                return at, source_of[name]
            waiting.discard(source_of.get(name, -1))
    return 0, min(waiting)


def settle(nodes: Sequence[Node], lanes: Sequence[Lane]) -> None:
    """Let the lanes forget what these nodes were made from."""
    serials: defaultdict[str, set[int]] = defaultdict(set)
    for node in nodes:
        for name, serial in node.members:
            serials[name].add(serial)
    for lane in lanes:
        if lane.name in serials:
            lane.settle(serials[lane.name])


def _family(lane_name: str) -> str:
    return "journal" if lane_name.startswith(JOURNAL_LANE) else "log"


def _time(sighting: Sighting, skew_s: float) -> float | None:
    if skew_s and sighting.time is not None and sighting.timing is Timing.LOCAL:
        return sighting.time + skew_s
    return sighting.time


def _thinness(sightings: list[Sighting]) -> int:
    if any(one.has_facts for one in sightings):
        return 0
    return 1 if any(one.is_call for one in sightings) else 2
