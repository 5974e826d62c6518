"""Read at once the rows that differ from one another only in their counts, times and conversation.

Nothing is interpreted here. A form is learned by giving `interpret_fields` one row with other values in
those cells, and is kept only if each fact either stayed as it was or followed one of the cells.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from collectors.events import Kind
from collectors.journal.cells import Sort, is_sqlite_now, sorts_in, stand_in
from collectors.phrases import grouped
from collectors.reading.fields import tool_digest
from collectors.reading.interpret import Meaning
from collectors.reading.loose import Fields
from collectors.reading.redaction import summary_of
from collectors.reading.stamps import Stamp, parse_stamp, stamp_of_value
from collectors.sighting import Sighting
from collectors.text import excerpt

_MAX_FORMS = 512
_WORTH_LEARNING = 4  # rows
_TRIALS = 4

Cells = Sequence[Any]
Columns = Sequence[Cells]
Derive = Callable[[Columns], Iterable[Any]]  # one value for each row


class Form(NamedTuple):
    meaning: Meaning  # of one such row
    facts: dict[str, Derive]
    stamps: Derive
    layout: str  # of a row's summary
    shown: list[Derive]  # what goes into it
    has_sqlite_now: bool


class Forms:
    def __init__(self, names: Sequence[str], interpret: Callable[[Fields], Meaning]) -> None:
        self.names, self._interpret = names, interpret
        self._known: dict[tuple[object, ...], Form | int | None] = {}  # or how many rows have been seen

    def groups(self, columns: Columns) -> Iterator[tuple[Form | None, list[int]]]:
        """The places of the rows of each form."""
        places: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
        sorted_cells = list(map(sorts_in, self.names, columns))
        varying = [column for column in sorted_cells if column.count(column[0]) < len(column)]
        for at, key in enumerate(zip(*(varying or sorted_cells[:1]), strict=True)):
            places[key].append(at)
        if len(self._known) >= _MAX_FORMS:
            self._known = {sorts: form for sorts, form in self._known.items() if isinstance(form, Form)}
        for alike in places.values():
            sorts = tuple(column[alike[0]] for column in sorted_cells)
            form = self._known.get(sorts, 0)
            if isinstance(form, int):
                seen = form + len(alike)
                form = (
                    self._learn(sorts, [one[alike[0]] for one in columns])
                    if seen >= _WORTH_LEARNING
                    else seen
                )
                if len(self._known) < _MAX_FORMS and Sort.OTHER not in sorts:
                    self._known[sorts] = form
            yield form if isinstance(form, Form) else None, alike

    def _learn(self, sorts: tuple[object, ...], row: Cells) -> Form | None:
        if Sort.OTHER in sorts:
            return None
        trials = [
            [stand_in(sort, row[at], at, trial) for at, sort in enumerate(sorts)] for trial in range(_TRIALS)
        ]
        trials.append(list(row))
        fields = [dict(zip(self.names, trial, strict=True)) for trial in trials]
        meanings = list(map(self._interpret, fields))
        calls = [one.sighting for one in meanings if one.sighting is not None]
        if len(calls) < len(meanings) or any(_frame(one) != _frame(meanings[0]) for one in meanings):
            return None
        if meanings[0].in_flight or meanings[0].is_fragment or calls[0].claim not in (None, Kind.OK):
            return None
        columns, ways = list(zip(*trials, strict=True)), _ways(sorts)

        def way_to(values: list[Any]) -> Derive | None:
            return next((way for way in ways if list(way(columns)) == values), None)

        facts = {}
        for name in Sighting.__struct_fields__:
            values = [getattr(call, name) for call in calls]
            if values != values[:1] * len(values):
                if (way := way_to(values)) is None:
                    return None
                facts[name] = way
        stamps, (layout, shown) = way_to([one.stamp for one in meanings]), self._summary(sorts, row)
        made = zip(summaries(layout, [derive(columns) for derive in shown]), fields, strict=False)
        if stamps is None or any(summary != excerpt(summary_of(cells)) for summary, cells in made):
            return None
        return Form(meanings[-1], facts, stamps, layout, shown, any(map(is_sqlite_now, row)))

    def _summary(self, sorts: tuple[object, ...], row: Cells) -> tuple[str, list[Derive]]:
        parts: list[str] = []
        shown: list[Derive] = []
        for at, (name, sort) in enumerate(zip(self.names, sorts, strict=True)):
            if isinstance(sort, Sort):
                shown.append(partial(_sizes, at) if sort is Sort.PROSE else itemgetter(at))
                parts.append(
                    f"{name.replace('%', '%%')}: {'(%s characters)' if sort is Sort.PROSE else '%s'}"
                )
            else:
                parts.append(summary_of({name: row[at]}).replace("%", "%%"))
        return ", ".join(parts), shown


def summaries(layout: str, shown: Sequence[Iterable[Any]]) -> Iterable[str]:
    return map(layout.__mod__, zip(*shown, strict=True) if shown else repeat(()))


def _sizes(at: int, columns: Columns) -> Iterable[str]:
    return map(grouped, map(len, columns[at]))


def _frame(meaning: Meaning) -> object:
    return meaning.is_fragment, meaning.in_flight, meaning.words, meaning.texts


def _ways(sorts: tuple[object, ...]) -> list[Derive]:
    """Every way in which a fact can follow from such a row's cells."""
    places: defaultdict[object, list[int]] = defaultdict(list)
    for at, sort in enumerate(sorts):
        places[sort if isinstance(sort, Sort) else None].append(at)
    counts, prose = places[Sort.COUNT], places[Sort.PROSE]
    return [
        lambda columns: [None] * len(columns[0]),
        *(itemgetter(at) for at in counts + places[Sort.NAME] + places[Sort.REPLY_ID]),
        *(partial(_lengths, at) for at in prose),
        *(partial(_stamps, at) for at in places[Sort.TIME] + places[Sort.SQL_TIME]),
        *(partial(_digests, calls, results) for calls in counts + prose for results in prose),
    ]


def _digests(calls: int, results: int, columns: Columns) -> Iterable[str]:
    return map(tool_digest, columns[calls], columns[results])


def _stamps(at: int, columns: Columns) -> Iterable[Stamp | None]:
    is_text = set(map(type, columns[at])) == {str}
    return map(parse_stamp if is_text else stamp_of_value, columns[at])


def _lengths(at: int, columns: Columns) -> Iterable[int]:
    return map(len, map(str.strip, columns[at]))
