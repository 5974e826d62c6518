"""Take one source's records through its profile into its buffer.

The latest records are kept. When a new one changes what a template means, they are extracted again: three
lines with no finish reason become cut streams once a fourth shows that good calls have one.
"""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from collectors.correlate.assemble import as_row, assemble, assemble_series
from collectors.correlate.assembly import Assembly
from collectors.correlate.buffer import ObservationBuffer, SavedBuffer
from collectors.model.observation import Observation
from collectors.profiles.profile import Instance, Piece, Profile, Series
from collectors.profiles.stats import SourceStats

_KEPT_RECORDS = 100


class RecordStream:
    def __init__(self, name: str, profile: Profile, *, rows: bool = False) -> None:
        """With `rows`, each record is a whole call unless its profile says otherwise."""
        self._rows = rows
        self._last_drop = -1
        self.buffer, self.profile = ObservationBuffer(name), profile
        self.assembly = Assembly()
        self.latest = self.assembly  # with the tentative records taken in too
        self.learned_until = -1  # the position of the last record that was counted
        # Each with the assembly before it, and the observations that it closed.
        self._kept: deque[tuple[Instance, Assembly, list[Observation]]] = deque(maxlen=_KEPT_RECORDS)

    def add(
        self,
        instances: Sequence[Instance],
        tentative: Sequence[Instance] = (),
        before_drops: Sequence[Instance] = (),
    ) -> None:
        """The tentative records may still grow. They are given again, in either list, the next time."""
        every = [*instances, *tentative]
        again = [one for one in every if one.position <= self.learned_until]
        has_changed = bool(again) and self.profile.learn(again, are_new=False)
        has_changed |= self.profile.learn([one for one in every if one.position > self.learned_until])
        self.learned_until = max(self.learned_until, every[-1].last_position) if every else self.learned_until
        late = [one for one in before_drops if one.vote.facts.serial > self._last_drop]
        if late:
            self._last_drop = late[-1].vote.facts.serial
            self.profile.learn_from_drop(late)
        if (has_changed and self._kept) or late:
            self._extract_again(instances, late)
        else:
            self.buffer.extend(self._take(instances))
        closed: list[Observation] = []
        self.latest = self.assembly
        for piece in filter(None, map(self._extract, tentative)):
            self.latest = assemble(self.latest, piece, closed)
        self.buffer.revise([*closed, *self.latest.observations()])
        self.buffer.shows_model = self.profile.stats.shows_model

    def save(self) -> SavedBuffer:
        """To go with `latest`: as if the tentative records were complete."""
        still_open = {one.serial for one in self.latest.observations()}
        closed = [one for one in self.buffer.observations() if one.serial not in still_open]
        return self.buffer.save(also_final=len(closed) - len(self.buffer.final))

    def restore(
        self, buffer: SavedBuffer, stats: SourceStats, assembly: Assembly, learned_until: int
    ) -> None:
        self.buffer.restore(buffer)
        self.profile.stats, self.assembly, self.learned_until = stats, assembly, learned_until

    def _take(self, instances: Sequence[Instance]) -> list[Observation]:
        closed: list[Observation] = []
        for instance in instances:
            before, count = self.assembly, len(closed)
            if (piece := self._extract(instance)) is not None:
                self.assembly = assemble(before, piece, closed)
            if instance.series is not None:
                self._take_series(instance, instance.series, closed)
            self._kept.append((instance, before, closed[count:]))
        return closed

    def _take_series(self, leader: Instance, series: Series, closed: list[Observation]) -> None:
        extracted = self.profile.extract_series(series)
        if extracted and (after := assemble_series(self.assembly, *extracted, leader.last_position, closed)):
            self.assembly = after
        else:
            for piece in filter(None, map(self._extract, leader.followers())):
                self.assembly = assemble(self.assembly, piece, closed)
        if len(series.calls) >= _KEPT_RECORDS:
            self._kept.clear()

    def _extract(self, instance: Instance) -> Piece | None:
        piece = self.profile.extract(instance)
        return as_row(piece) if self._rows else piece

    def _extract_again(self, new: Sequence[Instance], late: Sequence[Instance]) -> None:
        """`late` are earlier than some of the others."""
        kept = list(self._kept)
        self._kept.clear()
        self.assembly = kept[0][1] if kept else self.assembly
        settled = self.buffer.retract({one.serial for _, _, closed in kept for one in closed})
        last_settled = max(map(abs, settled), default=-1)
        by_serial = {one.vote.facts.serial: one for one in (*late, *(one for one, _, _ in kept), *new)}
        instances = sorted(by_serial.values(), key=lambda one: (abs(one.vote.facts.serial), one.position))
        for before, instance in pairwise(instances):
            instance.position = instance.position or before.last_position
        self.buffer.extend(one for one in self._take(instances) if abs(one.serial) > last_settled)
