"""What reading a line of a known form comes to, for as long as a log's habits stay as they are."""

import copy
from collections.abc import Iterable
from itertools import compress, repeat

from msgspec import Struct

from collectors.events import Evidence
from collectors.logs.buffer import Skim
from collectors.logs.folding import aspects_of
from collectors.logs.prefixes import split_own_stamp
from collectors.reading.casting import cast
from collectors.reading.habits import Habits
from collectors.reading.stamps import Stamp
from collectors.reading.templates import Templates
from collectors.sighting import Sighting

_MAX_ROUTINES = 1024


class Routine(Struct):
    habits: Habits
    is_plain: bool  # it teaches nothing new, and no habit corrects it
    aspects: frozenset[str]
    is_fragment: bool
    has_own_stamp: bool


# A line's sighting, which lacks only its time; its stamp; its form.
Ready = tuple[Sighting, Stamp | None, int]


def ready_in(skim: Skim, path: str) -> Iterable[Ready | None]:
    """One for each of the records."""
    ready: dict[int, Ready] = {}
    for alike in skim.alike:
        evidence = zip(map(Evidence, repeat(path), alike.lines, alike.numbers))
        sightings = cast(alike.mould, {"evidence": evidence, **alike.facts})
        stamps = alike.stamps or repeat(None)
        found = zip(alike.places, zip(sightings, stamps, repeat(alike.form)), strict=True)
        ready.update(compress(found, alike.stamps) if alike.stamps else found)  # a stamp may be impossible
    return map(ready.get, range(len(skim.records)))


class Routines:
    def __init__(self, templates: Templates, *, is_journal: bool) -> None:
        self._templates, self._is_journal = templates, is_journal
        self.known: dict[int, Routine] = {}

    def learn(self, form: int, example: Sighting, habits: Habits) -> Routine:
        if len(self.known) >= _MAX_ROUTINES:
            self.known.clear()
        routine = self.known[form] = self._tried(example.evidence[0].text, habits)
        return routine

    def _tried(self, line: str, habits: Habits) -> Routine:
        own_stamp, text = split_own_stamp(line)
        meaning, taught = self._templates.meaning_of(text), copy.copy(habits)
        sighting, as_read = meaning.sighting, copy.copy(meaning.sighting)
        assert sighting is not None
        taught.learn(meaning)
        is_kept = taught.apply(meaning, is_journal=self._is_journal)
        return Routine(
            copy.copy(habits),
            is_kept and taught == habits and sighting == as_read,
            aspects_of(sighting, meaning.words),
            meaning.only_adds,
            own_stamp is not None,
        )
