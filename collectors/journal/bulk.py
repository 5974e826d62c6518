"""Turn a batch of a table's rows into sightings, all those of one form at a time."""

import copy
from collections.abc import Callable, Iterable
from itertools import repeat

from collectors.events import Evidence
from collectors.journal.forms import Form, Forms
from collectors.journal.schema import RawRow, Table, label_of
from collectors.reading.habits import Habits
from collectors.reading.interpret import Meaning
from collectors.reading.loose import Fields
from collectors.reading.stamps import Stamp
from collectors.sighting import Sighting

# A sighting that lacks only its time and serial; its stamp; whether a stamp with no zone is in UTC.
Ready = tuple[Sighting, Stamp | None, bool]


class Bulk:
    def __init__(self, path: str, table: Table, interpret: Callable[[Fields], Meaning]) -> None:
        self.table = table
        self._path, self._interpret = path, interpret
        self._forms = Forms(table.names, interpret)

    def read(self, batch: list[RawRow], habits: Habits, *, had_finish: bool) -> list[Ready | Meaning]:
        """A row that has no form gets its meaning alone. `habits` learn from the batch before they apply."""
        groups = list(self._forms.groups(list(zip(*batch, strict=True))[len(self.table.order) :]))
        singles = {at: self._meaning_of(batch[at]) for form, places in groups if not form for at in places}
        examples = {places[0]: form.meaning for form, places in groups if form} | singles
        for at in sorted(examples):
            habits.learn(examples[at])
        read: dict[int, Ready | Meaning] = dict(singles)
        for form, places in groups:
            rows = [batch[at] for at in places]
            if form is not None:
                mould = _mould_of(form, habits, had_finish=had_finish)
                found = self._cast(form, mould, rows) if mould else map(self._meaning_of, rows)
                read.update(zip(places, found, strict=True))
        return [read[at] for at in range(len(batch))]

    def _meaning_of(self, raw: RawRow) -> Meaning:
        return self._interpret(self.table.row_of(raw).cells)

    def _cast(self, form: Form, mould: Sighting, rows: list[RawRow]) -> Iterable[Ready]:
        table = self.table
        keys, *columns = list(zip(*rows, strict=True))[len(table.order) - 1 :]
        places = repeat(None), repeat(table.name), map(label_of, keys)
        evidence = zip(map(Evidence, repeat(self._path), form.summaries(columns), *places))
        links: Iterable[str | None] = repeat(None)
        if table.link is not None and table.link[0] in table.names:
            links = map(table.link_to, columns[table.names.index(table.link[0])])
        sightings = form.sightings(mould, columns, evidence=evidence, link=links)
        return zip(sightings, form.stamps(columns), repeat(form.has_sqlite_now))


def _mould_of(form: Form, habits: Habits, *, had_finish: bool) -> Sighting | None:
    """Its sighting as the habits correct it; None if that depends on the row."""
    mould = copy.copy(form.meaning.sighting)
    assert mould is not None
    if not had_finish and mould.finish_absent and (mould.text or mould.tools):
        return None
    is_kept = habits.apply(form.meaning._replace(sighting=mould), is_journal=True)
    is_whole = all(getattr(mould, name) == getattr(form.meaning.sighting, name) for name in form.facts)
    return mould if is_kept and is_whole else None
