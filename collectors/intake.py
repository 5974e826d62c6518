"""Read an agent's sources in step with one another, and merge them into its story.

However large the files, only a few thousand sightings are held at once: the source that is furthest
behind is read next, and whatever every source has passed is settled.
"""

import time
from collections.abc import Callable, Sequence
from functools import cached_property

from collectors.classify import to_event
from collectors.events import Event
from collectors.health.story import Story
from collectors.merge.announcer import Announcer
from collectors.merge.arrivals import Arrivals
from collectors.merge.node import Node
from collectors.merge.timeline import UNSETTLED, Timeline, frontier, settle
from collectors.source import Lane, Source

_ROUND_SIGHTINGS = 1500
_ROUND_READS = 8


class Intake:
    def __init__(self, past: Story, on_settled: Callable[[Sequence[Event]], None] | None = None) -> None:
        self.past = past  # of the settled events alone
        self.timeline = Timeline()
        self.announcer: Announcer | None = None  # there is one once the past has been read
        self._arrivals = Arrivals(time.time())
        self._on_settled = on_settled
        self._nodes: list[Node] = []
        self.settled_until: float | None = None
        self._behind: Source | None = None
        self._joined_at: dict[Source, float | None] = {}
        self._drained: set[Source] = set()

    @cached_property
    def recent(self) -> list[Event]:
        """Those that are not settled yet."""
        return _events(self._nodes)

    @cached_property
    def story(self) -> Story:
        story = self.past.copy()
        story.extend(self.recent)
        return story

    def advance(
        self,
        sources: Sequence[Source],
        others: Sequence[Lane],
        now: float | None,
        *,
        to_end: bool = False,
        force: bool = False,
    ) -> tuple[bool, bool]:
        """One bounded round. Returns whether anything was read, and whether more is waiting."""
        changed, unfinished = force, []
        for source in sources:
            got, has_more = self._read(source, now, to_end=to_end)
            self._drop_what_was_told(source)
            if got and now is not None:
                self._arrivals.note(source, time.time(), has_more=has_more)
            changed = changed or got
            if has_more:
                unfinished.append(source)
        if changed or (to_end and not unfinished) or self._behind is not None:
            self._merge([*(lane for source in sources for lane in source.lanes), *others], unfinished)
        return changed, bool(unfinished)

    def resume(self, sources: Sequence[Source], settled_until: float | None) -> None:
        """These sources carry on from where they were when the past was settled up to this time."""
        self._joined_at = dict.fromkeys(sources)
        self.settled_until = settled_until

    def go_live(self, sources: Sequence[Source]) -> None:
        self._arrivals.skip(sources)
        self.announcer = Announcer()
        self.announcer.skip(self._nodes)

    def news(self, now: float) -> list[Event]:
        return self.announcer.due(self._nodes, self.recent, now) if self.announcer else []

    def _read(self, source: Source, now: float | None, *, to_end: bool) -> tuple[bool, bool]:
        for count in range(_ROUND_READS):
            is_full = sum(len(lane.final) for lane in source.lanes) > _ROUND_SIGHTINGS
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
        for lane in source.lanes:
            lane.settle(
                {one.serial for one in lane.sightings() if one.time is not None and one.time <= told_until}
            )

    def _merge(self, lanes: Sequence[Lane], unfinished: Sequence[Source]) -> None:
        owners = [(source, group) for source in unfinished for group in _read_together(source.lanes)]
        waiting = [group for _, group in owners]
        nodes = self.timeline.merge(lanes, waiting)
        reached, behind = frontier(nodes, waiting)
        self._behind = None if behind is None else owners[behind][0]
        count = max(reached - UNSETTLED, 0)
        settled = _events(nodes[:count])
        settle(nodes[:count], lanes)
        self.past.extend(settled)
        self.settled_until = next((one.time for one in reversed(settled) if one.time), self.settled_until)
        if self.announcer is not None:
            self.announcer.settled(nodes[:count], settled)
        if self._on_settled is not None and settled:
            self._on_settled(settled)
        self._nodes = nodes[count:reached] if unfinished else nodes[count:]
        for outdated in ("recent", "story"):
            vars(self).pop(outdated, None)


def _read_together(lanes: Sequence[Lane]) -> list[Sequence[Lane]]:
    """A table that has shown nothing so far holds up no other."""
    return [[lane] for lane in lanes if lane.has_more and lane.sightings()] or [lanes]


def _events(nodes: Sequence[Node]) -> list[Event]:
    return [to_event(node.sighting, node.kind, node.time) for node in nodes]
