"""Read an agent's sources in step with one another, and merge them into its state.

However large the files, only a few thousand observations are held at once: the source that is furthest
behind is read next, and whatever every source has passed is settled.
"""

import time
from collections.abc import Callable, Sequence
from functools import cached_property

from collectors.correlate.buffer import Buffer, ObservationBuffer
from collectors.correlate.classify import to_event
from collectors.correlate.debouncer import EventDebouncer
from collectors.correlate.node import Node
from collectors.correlate.timeline import UNSETTLED, Timeline, finalize, frontier
from collectors.health.state import AgentState
from collectors.model.events import Event, Kind, Proof
from collectors.model.observation import Observation, Timing
from collectors.sources.arrivals import Arrivals
from collectors.sources.source import Source

_ROUND_OBSERVATIONS = 1500
_ROUND_READS = 8
_SET_BACK_S = (60.0, 840.0)  # more may be a time zone


class Correlator:
    def __init__(self, past: AgentState, on_settled: Callable[[Sequence[Event]], None] | None = None) -> None:
        self.past = past  # of the settled events alone
        self.timeline = Timeline(of_harness=past.health.sessions_are_real, is_host=past.is_host)
        self.debouncer: EventDebouncer | None = None  # there is one once the past has been read
        self.own = ObservationBuffer("own resets")
        self.own_count = 0  # how many of turnwatch's own resets have been taken in, or passed over
        self.orphans: list[
            ObservationBuffer
        ] = []  # unsettled observations from files that are no longer read
        self._is_outdated = True
        self._arrivals = Arrivals(time.time())
        self._on_settled = on_settled
        self._nodes: list[Node] = []
        self.settled_until: float | None = None
        self._behind: Source | None = None
        self._joined_at: dict[Source, float | None] = {}
        self._drained: set[Source] = set()
        self._inherited_resets: set[float | None] = set()

    @cached_property
    def recent(self) -> list[Event]:
        """Those that are not settled yet."""
        return _events(self._nodes)

    @cached_property
    def state(self) -> AgentState:
        state = self.past.copy()
        state.extend(self.recent)
        return state

    def add_own_resets(self, resets: Sequence[Event]) -> None:
        for reset in resets[self.own_count :]:
            self.own_count += 1
            if reset.time in self._inherited_resets:
                continue
            self._is_outdated = True
            self.own.add(
                Observation(
                    serial=self.own_count,
                    evidence=reset.evidence,
                    time=reset.time,
                    timing=Timing.ZONED,
                    reported_kind=Kind.CONTEXT_RESET,
                    reason=reset.reason,
                    cause=reset.cause,
                    by_turnwatch=True,
                    proof=Proof.OBSERVED,
                )
            )

    def note_call_under_way(self, since: float | None) -> None:
        self._is_outdated |= since != self.timeline.calling_since
        self.timeline.calling_since = since

    def advance(
        self, sources: Sequence[Source], now: float | None, *, to_end: bool = False
    ) -> tuple[bool, bool]:
        """One bounded round. Returns whether anything was read, and whether more is waiting."""
        changed, self._is_outdated, unfinished = self._is_outdated, False, []
        if now is not None and self._is_ahead_of(now):
            self._merge(self._buffers_of(sources), (), unsettled=0)
        for source in sources:
            got, has_more = self._read(source, now, to_end=to_end)
            self._drop_what_was_told(source)
            if got and now is not None:
                self._arrivals.note(source, time.time(), has_more=has_more)
            changed = changed or got
            if has_more:
                unfinished.append(source)
        if changed or (to_end and not unfinished) or self._behind is not None:
            self._merge(self._buffers_of(sources), unfinished)
        return changed, bool(unfinished)

    def resume(self, sources: Sequence[Source], settled_until: float | None) -> None:
        """These sources carry on from where they were when the past was settled up to this time."""
        self._joined_at = dict.fromkeys(sources)
        self.settled_until = settled_until

    def inherit(self, events: Sequence[Event], until: float | None) -> None:
        """Those after `until` are exits, which `pm2.log` may still have or not."""
        settled = [one for one in events if until is not None and (one.time or 0) <= until]
        self.past.extend(settled)
        self.settled_until, self._inherited_resets = until, {one.time for one in settled if one.by_turnwatch}
        if self._on_settled is not None and settled:
            self._on_settled(settled)
        self.orphans.append(exits := ObservationBuffer("inherited exits"))
        for serial, one in enumerate(events[len(settled) :], 1):
            exits.add(
                Observation(
                    serial, one.evidence, one.time, Timing.ZONED, reported_kind=one.kind, reason=one.reason
                )
            )

    def go_live(self, sources: Sequence[Source]) -> None:
        self._arrivals.skip(sources)
        self.debouncer = EventDebouncer()
        self.debouncer.skip(self._nodes)

    def new_events(self, now: float) -> list[Event]:
        return self.debouncer.due(self._nodes, self.recent, now) if self.debouncer else []

    def _buffers_of(self, sources: Sequence[Source]) -> list[Buffer]:
        return [*(buffer for source in sources for buffer in source.buffers), self.own, *self.orphans]

    def _is_ahead_of(self, now: float) -> bool:
        """Then the clock has been set back, and what comes next must not be sorted in before what is there."""
        ahead_s = (self._nodes[-1].time or 0) - now if self._nodes and self._behind is None else 0
        return _SET_BACK_S[0] < ahead_s < _SET_BACK_S[1]

    def _read(self, source: Source, now: float | None, *, to_end: bool) -> tuple[bool, bool]:
        for count in range(_ROUND_READS):
            is_full = sum(len(buffer.final) for buffer in source.buffers) > _ROUND_OBSERVATIONS
            if is_full and (count or source is not self._behind) and source not in self._drained:
                return count > 0, True
            if not source.read(now, to_end=to_end):
                self._drained.add(source)
                return count > 0, False
            self._drained.discard(source)
        return True, True

    def _drop_what_was_told(self, source: Source) -> None:
        """A source that joins late, such as a journal added to the config, cannot change the settled past."""
        told_until = self._joined_at.setdefault(source, self.settled_until)
        if told_until is None:
            return
        for buffer in source.buffers:
            buffer.finalize(
                {
                    one.serial
                    for one in buffer.observations()
                    if one.time is not None and one.time <= told_until
                }
            )

    def _merge(
        self, buffers: Sequence[Buffer], unfinished: Sequence[Source], unsettled: int = UNSETTLED
    ) -> None:
        owners = [(source, group) for source in unfinished for group in _read_together(source.buffers)]
        waiting = [group for _, group in owners]
        self.timeline.shows_model |= self.past.health.has_calls
        self.timeline.shows_main |= any(one.subagent for one in self.past.health.sessions.values())
        nodes = self.timeline.merge(buffers, waiting)
        reached, behind = frontier(nodes, waiting)
        self._behind = None if behind is None else owners[behind][0]
        count = max(reached - unsettled, 0)
        settled = _events(nodes[:count])
        finalize(nodes[:count], buffers)
        self.past.extend(settled)
        self.settled_until = next((one.time for one in reversed(settled) if one.time), self.settled_until)
        if self.debouncer is not None:
            self.debouncer.settled(nodes[:count], settled)
        if self._on_settled is not None and settled:
            self._on_settled(settled)
        self._nodes = nodes[count:reached] if unfinished else nodes[count:]
        for outdated in ("recent", "state"):
            vars(self).pop(outdated, None)


def _read_together(buffers: Sequence[Buffer]) -> list[Sequence[Buffer]]:
    """A table that has shown nothing so far holds up no other."""
    return [[buffer] for buffer in buffers if buffer.has_more and buffer.observations()] or [buffers]


def _events(nodes: Sequence[Node]) -> list[Event]:
    return [to_event(node.observation, node.kind, node.time) for node in nodes]
