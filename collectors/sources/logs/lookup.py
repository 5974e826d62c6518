"""Look up the records of one block in the stream's layouts, all the records of a layout at once."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from msgspec import Struct, structs

from collectors.model.events import Evidence
from collectors.model.observation import Observation
from collectors.parse.timestamps import Zone, stamp_of_value, times_of
from collectors.profiles.layouts import Found, Layout
from collectors.profiles.votes import Vote
from collectors.sources.logs.lines import LineBuffer, LineSpan


class LookedUp(Struct, gc=False):
    """A record that fits a layout."""

    layout: Layout
    facts: Observation  # with a time only if its stamp is enough to give one
    stamp: str | None  # as it is written

    def vote(self) -> Vote:
        vote = self.layout.vote
        return structs.replace(
            vote, facts=self.facts.draft(), stamp=vote.stamp and stamp_of_value(self.stamp)
        )


class Lookup:
    def __init__(self, lines: LineBuffer, spans: Sequence[LineSpan], zone: Zone) -> None:
        self.texts = [lines.data[span.start : span.stop].decode(errors="replace") for span in spans]
        self.results: list[LookedUp | None] = [None] * len(spans)
        self._spans, self._zone, self._origin = spans, zone, lines.origins[-1] if spans else None
        # A record that was held back from the block before has its line number there.
        first = lines.origins[-1].serial if spans else 0
        self._unknown = [at for at, span in enumerate(spans) if span.serial >= first]

    def try_layouts(self, layouts: Iterable[Layout], start: int = 0) -> None:
        """On the records from `start` on."""
        results = self.results
        unknown = [at for at in self._unknown if at >= start] if start else self._unknown
        for layout in sorted(layouts, key=lambda one: -one.uses):
            if unknown and (found := layout.find(map(self.texts.__getitem__, unknown), unknown)):
                rows = map(
                    LookedUp, repeat(layout), self._observations(layout, found), found.stamps or repeat(None)
                )
                for at, row in zip(found.places, rows, strict=True):
                    results[at] = row
                unknown = [at for at in unknown if results[at] is None]
        self._unknown = unknown

    def _observations(self, layout: Layout, found: Found) -> Iterable[Observation]:
        origin = self._origin
        assert origin is not None
        serials = [self._spans[at].serial for at in found.places]
        numbers = [origin.numbers[serial - origin.serial] for serial in serials]
        columns: dict[str, Iterable[Any]] = {
            **found.facts,
            "serial": serials,
            "evidence": zip(map(Evidence, repeat(origin.path), found.excerpts, numbers)),
        }
        if found.stamps and (timed := times_of(found.stamps, self._zone)) is not None:
            columns |= {"time": timed[0], "timing": repeat(timed[1]), "resolution_s": repeat(timed[2])}
        fixed = structs.asdict(layout.vote.facts)
        return map(Observation, *(columns.get(name) or repeat(value) for name, value in fixed.items()))
