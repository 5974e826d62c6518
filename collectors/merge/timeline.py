"""The merged order of one agent's events: a settled past, and a recent part that is merged afresh.

A late line or row can change what a recent call was. Merging the recent part again from its sightings,
instead of patching events, makes the result independent of the order in which the sources were read.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, repeat, takewhile
from math import inf

from collectors.classify import classify
from collectors.merge.align import weave
from collectors.merge.node import Node
from collectors.merge.skew import find_days, find_skew, unique_times
from collectors.sighting import Sighting, Timing
from collectors.source import Lane

# How far one source may lag behind another, in events, and still be merged with it.
UNSETTLED = 300
_MERGED_AHEAD_S = 1000.0
JOURNAL_LANE = "journal:"
_DAYS = "days"
_WITHOUT_ZONE = (Timing.LOCAL, Timing.DATELESS)
_DATED = (Timing.LOCAL, Timing.ZONED)

Times = list[float | None]


class Timeline:
    def __init__(self) -> None:
        self.skews: dict[str, float] = {}  # for "log" and "journal" stamps that have no zone

    def merge(self, lanes: Sequence[Lane], unfinished: Sequence[Sequence[Lane]] = ()) -> list[Node]:
        """`unfinished` holds each group of lanes that are read together and have more to come."""
        contents = [(lane.name, sightings) for lane in lanes if (sightings := lane.sightings())]
        self._learn_skews(contents)
        times = {name: self._times(name, sightings) for name, sightings in contents}
        # A quiet error log may be months ahead of a busy one; that part of it can wait.
        horizon = min((_reach(source, times) for source in unfinished), default=inf) + _MERGED_AHEAD_S
        merged: list[Node] = []
        marks = {lane.name: lane.written for lane in lanes}
        # Lanes with facts go first: the thinner ones then find their partners already there.
        for name, sightings in sorted(contents, key=lambda content: _thinness(content[1])):
            serials = [one.serial for one in sightings]
            members = zip(zip(repeat(name), serials))
            due = _up_to(horizon, times[name])
            written = map(marks[name].get, serials) if marks[name] else repeat(None)
            nodes = list(map(Node, sightings, map(classify, sightings), due, members, written))
            merged = weave(merged, nodes)
        return merged

    def _times(self, name: str, sightings: list[Sighting]) -> Times:
        zone_s = self.skews.get(_family(name))
        # Calls that two lanes share by id or size have settled the date as well as the zone.
        days_s = self.skews.get(_DAYS, 0.0) if zone_s is None else zone_s
        if zone_s or days_s:
            shifts = {Timing.LOCAL: zone_s or 0.0, Timing.DATELESS: days_s}
            return [_time(one, shifts) for one in sightings]
        return [one.time for one in sightings]

    def _learn_skews(self, contents: Sequence[tuple[str, list[Sighting]]]) -> None:
        if len(contents) < 2:
            return
        zoned: dict[object, float] = {}
        local: dict[str, list[Sighting]] = {}
        for name, sightings in contents:
            timing = next((one.timing for one in sightings[:20] if one.timing), None)
            if timing in _WITHOUT_ZONE and len(sightings) > len(local.get(_family(name), ())):
                local[_family(name)] = sightings
            elif timing is Timing.ZONED:
                zoned |= unique_times(sightings)
        if not zoned and len(local) == 2:
            zoned = unique_times(local.pop("log"))
        for family, sightings in local.items():
            if zoned and (skew := find_skew(sightings, zoned)) is not None:
                self.skews[family] = skew
        dateless = [one for _, sightings in contents for one in sightings if one.timing is Timing.DATELESS]
        if dateless:
            dated = [one for _, sightings in contents for one in sightings if one.timing in _DATED]
            if (days := find_days(dateless, dated)) is not None:
                self.skews[_DAYS] = days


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


def _reach(lanes: Sequence[Lane], times: Mapping[str, Times]) -> float:
    """The latest time in a source's lanes; if they have none, they may lie anywhere."""
    return max(filter(None, chain.from_iterable(times.get(lane.name, ()) for lane in lanes)), default=inf)


def _up_to(horizon: float, times: Times) -> Times:
    if max(filter(None, times), default=0) <= horizon:
        return times
    return list(takewhile(lambda time: (time or 0) <= horizon, times))


def _family(lane_name: str) -> str:
    return "journal" if lane_name.startswith(JOURNAL_LANE) else "log"


def _time(sighting: Sighting, shifts: Mapping[Timing, float]) -> float | None:
    if sighting.time is not None and sighting.timing in shifts:
        return sighting.time + shifts[sighting.timing]
    return sighting.time


def _thinness(sightings: list[Sighting]) -> int:
    if any(one.has_facts for one in sightings):
        return 0
    return 1 if any(one.is_call for one in sightings) else 2
