"""What reading a line of a known form comes to, for as long as a log's habits stay as they are."""

import copy

from msgspec import Struct

from collectors.logs.folding import aspects_of
from collectors.logs.prefixes import split_own_stamp
from collectors.reading.habits import Habits
from collectors.reading.templates import Templates
from collectors.sighting import Sighting

_MAX_ROUTINES = 1024


class Routine(Struct):
    habits: Habits
    is_plain: bool  # it teaches nothing new, and no habit corrects it
    aspects: frozenset[str]
    is_fragment: bool
    has_own_stamp: bool


class Routines:
    def __init__(self, templates: Templates, *, is_journal: bool) -> None:
        self._templates, self._is_journal = templates, is_journal
        self._known: dict[int, Routine] = {}

    def of(self, form: int, example: Sighting, habits: Habits) -> Routine:
        routine = self._known.get(form)
        if routine is None or routine.habits != habits:
            if len(self._known) >= _MAX_ROUTINES:
                self._known.clear()
            routine = self._known[form] = self._tried(example.evidence[0].text, habits)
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
            meaning.is_fragment and not sighting.has_ending,
            own_stamp is not None,
        )
