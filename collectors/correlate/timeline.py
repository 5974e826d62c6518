"""The merged order of one agent's events: a settled past, and a recent part that is merged afresh.

A late line or row can change what a recent call was. Merging the recent part again from its observations,
instead of patching events, makes the result independent of the order in which the sources were read.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, repeat, takewhile
from math import inf
from operator import attrgetter

from msgspec import structs

from collectors.correlate.buffer import Buffer
from collectors.correlate.classify import classify
from collectors.correlate.clock_skew import find_days, find_skew, unique_times
from collectors.correlate.match import merge
from collectors.correlate.node import Node
from collectors.correlate.on_wire import drop_retold, start_of, with_one_naming
from collectors.model.events import OK, Kind
from collectors.model.observation import Observation, Timing

# How far one source may lag behind another, in events, and still be merged with it.
UNSETTLED = 300
_MERGED_AHEAD_S = 1000.0
JOURNAL_BUFFER = "journal:"
_ENDED_FOR_EACH_BARE = 2
_DAYS = "days"
_WITHOUT_ZONE = (Timing.LOCAL, Timing.DATELESS)
_DATELESS = Timing.DATELESS
_DATED = (Timing.LOCAL, Timing.ZONED)

Times = list[float | None]


class Timeline:
    def __init__(self, *, of_harness: bool = False, is_host: bool = False) -> None:
        self._of_harness, self._is_host = of_harness, is_host
        self.calling_since: float | None = None  # when the earliest call that is on the wire now began
        self.skews: dict[str, float] = {}  # for "log" and "journal" stamps that have no zone
        self.shows_model = False  # in any of the agent's files, at any time
        self.shows_success = False
        self.shows_main = False  # without calls of another sort, "summariser" is just the agent's name

    def merge(self, buffers: Sequence[Buffer], unfinished: Sequence[Sequence[Buffer]] = ()) -> list[Node]:
        """`unfinished` holds each group of buffers that are read together and have more to come."""
        contents = [
            (buffer.name, observations) for buffer in buffers if (observations := buffer.observations())
        ]
        if self._is_host:
            contents = [
                (
                    name,
                    observations if _family(name) == "journal" else list(map(_unless_retold, observations)),
                )
                for name, observations in contents
            ]
        self.shows_model = self.shows_model or any(buffer.shows_model for buffer in buffers)
        if not self.shows_model:
            contents = [
                (name, list(map(_unless_of_a_model, observations))) for name, observations in contents
            ]
        every = list(chain.from_iterable(observations for _, observations in contents))
        self.shows_main = self.shows_main or any(one.is_call and not one.is_side for one in every)
        if self.shows_main and any(map(attrgetter("is_side"), every)):
            contents = [
                (name, list(map(_as_subagent_if_side, observations))) for name, observations in contents
            ]
        on_wire_since = min([start_of(one) for one in every if one.on_wire], default=self.calling_since)
        if on_wire_since is not None:
            contents = [
                (name, with_one_naming(observations, on_wire_since, by_harness=self._of_harness))
                for name, observations in contents
            ]
        self._learn_skews(contents)
        times = {name: self._times(name, observations) for name, observations in contents}
        # A quiet error log may be months ahead of a busy one; that part of it can wait.
        horizon = min((_reach(source, times) for source in unfinished), default=inf) + _MERGED_AHEAD_S
        merged: list[Node] = []
        marks = {buffer.name: buffer.written for buffer in buffers}
        # Lanes with facts go first: the thinner ones then find their partners already there.
        for name, observations in sorted(contents, key=lambda content: _thinness(content[1])):
            serials = [one.serial for one in observations]
            members = zip(zip(repeat(name), serials))
            due = _up_to(horizon, times[name])
            written = map(marks[name].get, serials) if marks[name] else repeat(None)
            nodes = list(map(Node, observations, map(classify, observations), due, members, written))
            merged = merge(merged, nodes)
        self.shows_success |= any(node.kind is OK and not node.observation.is_hint for node in merged)
        for node in merged if self.shows_success else ():
            if node.observation.is_hint:  # another file shows the calls better
                node.kind = Kind.CONTEXT_SAMPLE
        if on_wire_since is not None and not self._of_harness:
            drop_retold(merged, self.calling_since)
        return _doubting_bare_statuses(merged)

    def _times(self, name: str, observations: list[Observation]) -> Times:
        zone_s = self.skews.get(_family(name))
        # Calls that two buffers share by id or size have settled the date as well as the zone.
        days_s = self.skews.get(_DAYS, 0.0) if zone_s is None else zone_s
        if zone_s or days_s:
            shifts: dict[Timing | None, float] = {Timing.LOCAL: zone_s or 0.0, Timing.DATELESS: days_s}
            return [_time(one, shifts) for one in observations]
        return [one.time for one in observations]

    def _learn_skews(self, contents: Sequence[tuple[str, list[Observation]]]) -> None:
        if len(contents) < 2:
            return
        zoned: dict[object, float] = {}
        local: dict[str, list[Observation]] = {}
        for name, observations in contents:
            timing = next((one.timing for one in observations[:20] if one.timing), None)
            if timing in _WITHOUT_ZONE and len(observations) > len(local.get(_family(name), ())):
                local[_family(name)] = observations
            elif timing is Timing.ZONED:
                zoned |= unique_times(observations)
        if not zoned and len(local) == 2:
            zoned = unique_times(local.pop("log"))
        for family, observations in local.items():
            if zoned and (skew := find_skew(observations, zoned)) is not None:
                self.skews[family] = skew
        dateless = [one for _, observations in contents for one in observations if one.timing is _DATELESS]
        if dateless:
            dated = [one for _, observations in contents for one in observations if one.timing in _DATED]
            if (days := find_days(dateless, dated)) is not None:
                self.skews[_DAYS] = days


def _unless_of_a_model(observation: Observation) -> Observation:
    """Where there is no model, "authentication failed" is about something else. It becomes an empty sample."""
    if not observation.needs_model:
        return observation
    return structs.replace(
        observation, reported_kind=Kind.CONTEXT_SAMPLE, prompt=None, gauge=None, window=None
    )


def _unless_retold(observation: Observation) -> Observation:
    """A program that starts a harness prints what the harness told it, and the transcript has that first-hand."""
    if observation.reported_kind is Kind.PROCESS_EXIT or observation.by_turnwatch:
        return observation
    return Observation(
        serial=observation.serial,
        evidence=observation.evidence if observation.last_error else (),
        time=observation.time,
        timing=observation.timing,
        reported_kind=Kind.CONTEXT_SAMPLE,
        last_error=observation.last_error,
    )


def _as_subagent_if_side(observation: Observation) -> Observation:
    return structs.replace(observation, subagent=True) if observation.is_side else observation


def _doubting_bare_statuses(nodes: list[Node]) -> list[Node]:
    """A 200 says that a reply began. Where nearly all have their ending on record, one without is unknown."""
    began = [node for node in nodes if node.observation.status == 200]
    bare = [node for node in began if node.observation.status_only and node.kind is Kind.OK]
    ended = sum(node.observation.has_ending for node in began)
    if bare and ended >= _ENDED_FOR_EACH_BARE * len(bare):
        for node in bare:
            node.kind = Kind.UNKNOWN
    return nodes


def frontier(merged: list[Node], unfinished: Sequence[Sequence[Buffer]]) -> tuple[int, int | None]:
    """How far every unfinished source reaches in the merged order, and which of them is furthest behind."""
    source_of = {buffer.name: index for index, buffers in enumerate(unfinished) for buffer in buffers}
    waiting = set(range(len(unfinished)))
    if not waiting:
        return len(merged), None
    for at in range(len(merged) - 1, -1, -1):
        for name, _ in merged[at].members:
            if waiting == {source_of.get(name)}:
                return at, source_of[name]
            waiting.discard(source_of.get(name, -1))
    return 0, min(waiting)


def finalize(nodes: Sequence[Node], buffers: Sequence[Buffer]) -> None:
    """Let the buffers forget what these nodes were made from."""
    serials: defaultdict[str, set[int]] = defaultdict(set)
    for node in nodes:
        for name, serial in node.members:
            serials[name].add(serial)
    for buffer in buffers:
        if buffer.name in serials:
            buffer.finalize(serials[buffer.name])


def _reach(buffers: Sequence[Buffer], times: Mapping[str, Times]) -> float:
    """The latest time in a source's buffers; if they have none, they may lie anywhere."""
    return max(
        filter(None, chain.from_iterable(times.get(buffer.name, ()) for buffer in buffers)), default=inf
    )


def _up_to(horizon: float, times: Times) -> Times:
    if max(filter(None, times), default=0) <= horizon:
        return times
    return list(takewhile(lambda time: (time or 0) <= horizon, times))


def _family(buffer_name: str) -> str:
    return "journal" if buffer_name.startswith(JOURNAL_BUFFER) else "log"


def _time(observation: Observation, shifts: Mapping[Timing | None, float]) -> float | None:
    if observation.time is not None and observation.timing in shifts:
        return observation.time + shifts[observation.timing]
    return observation.time


def _thinness(observations: list[Observation]) -> int:
    if observations[-1].on_wire:
        return -1
    if any(one.has_facts for one in observations):
        return 0
    return 1 if any(one.is_call for one in observations) else 2
