"""Turn a batch of a table's rows into sightings, all those of one form at a time.

Sifting needs nothing of what earlier rows have shown, and leaves out the conversation, so a scout can do it.
"""

import copy
from collections.abc import Callable, Iterable
from itertools import repeat
from typing import Any

from msgspec import Struct

from collectors.events import Evidence
from collectors.journal.forms import Form, Forms, summaries
from collectors.journal.schema import RawRow, Table, label_of
from collectors.reading.casting import cast
from collectors.reading.habits import Habits
from collectors.reading.interpret import Meaning
from collectors.reading.loose import Fields
from collectors.reading.stamps import Stamp
from collectors.sighting import Sighting

# A sighting that lacks only its time and serial; its stamp; whether a stamp with no zone is in UTC.
Ready = tuple[Sighting, Stamp | None, bool]


class _Group(Struct):
    """Rows of one form. Each list has a value for each row."""

    meaning: Meaning
    has_sqlite_now: bool
    layout: str
    places: list[int]
    keys: list[Any]
    stamps: list[Stamp | None]
    shown: list[list[Any]]
    facts: dict[str, list[Any]]


class Sifted(Struct):
    groups: list[_Group]
    singles: dict[int, RawRow]  # the rows that have no form, by their places
    last: RawRow


class Bulk:
    def __init__(self, path: str, table: Table, interpret: Callable[[Fields], Meaning]) -> None:
        self.table = table
        self._path, self._interpret = path, interpret
        self._forms = Forms(table.names, interpret)

    def sift(self, batch: list[RawRow]) -> Sifted:
        sifted = Sifted([], {}, batch[-1])
        for form, places in self._forms.groups(list(zip(*batch, strict=True))[len(self.table.order) :]):
            if form is None:
                sifted.singles.update((at, batch[at]) for at in places)
            else:
                sifted.groups.append(self._group(form, places, [batch[at] for at in places]))
        return sifted

    def read(self, sifted: Sifted, habits: Habits, *, had_finish: bool) -> list[Ready | Meaning] | None:
        """A single row gets its meaning alone. `habits` learn from the batch before they apply.

        None if a form's rows have to be judged one by one after all.
        """
        singles = {at: self._interpret(self.table.row_of(raw).cells) for at, raw in sifted.singles.items()}
        examples = {group.places[0]: group.meaning for group in sifted.groups} | singles
        for at in sorted(examples):
            habits.learn(examples[at])
        read: dict[int, Ready | Meaning] = dict(singles)
        for group in sifted.groups:
            if (mould := _mould_of(group, habits, had_finish=had_finish)) is None:
                return None
            read.update(zip(group.places, self._cast(group, mould), strict=True))
        return [read[at] for at in range(len(read))]

    def _group(self, form: Form, places: list[int], rows: list[RawRow]) -> _Group:
        table = self.table
        keys, *columns = list(zip(*rows, strict=True))[len(table.order) - 1 :]
        facts = {name: list(derive(columns)) for name, derive in form.facts.items()}
        if table.link is not None and table.link[0] in table.names:
            facts["link"] = list(map(table.link_to, columns[table.names.index(table.link[0])]))
        stamps, shown = list(form.stamps(columns)), [list(derive(columns)) for derive in form.shown]
        return _Group(
            form.meaning, form.has_sqlite_now, form.layout, places, list(keys), stamps, shown, facts
        )

    def _cast(self, group: _Group, mould: Sighting) -> Iterable[Ready]:
        where = repeat(None), repeat(self.table.name), map(label_of, group.keys)
        evidence = zip(map(Evidence, repeat(self._path), summaries(group.layout, group.shown), *where))
        sightings = cast(mould, {"evidence": evidence, **group.facts})
        return zip(sightings, group.stamps, repeat(group.has_sqlite_now))


def _mould_of(group: _Group, habits: Habits, *, had_finish: bool) -> Sighting | None:
    """Its sighting as the habits correct it; None if that depends on the row."""
    mould = copy.copy(group.meaning.sighting)
    assert mould is not None
    if not had_finish and "finish" in habits.filled and mould.finish_absent and (mould.text or mould.tools):
        return None
    is_kept = habits.apply(group.meaning._replace(sighting=mould), is_journal=True)
    is_whole = all(getattr(mould, name) == getattr(group.meaning.sighting, name) for name in group.facts)
    return mould if is_kept and is_whole else None
