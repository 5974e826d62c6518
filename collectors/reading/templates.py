"""Remember what a line means, so that the next one that differs only in its numbers is not parsed again.

Nothing is interpreted here. A template is learned by giving `interpret_text` the same line with other
numbers, and is kept only if each fact either stayed as it was or followed one of the numbers.
"""

import copy
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec import structs

from collectors.events import Kind
from collectors.patterns import lazy
from collectors.reading.interpret import Meaning, interpret_text
from collectors.reading.rules import Rules
from collectors.sighting import Sighting

# Zero is a fact of its own, and digits inside a name or a time are not a count.
_NUMBER = lazy(r"(?<![\w.-])([1-9]\d{0,7}(?:\.\d+)?)(?![\d:])")
_MAX_TEMPLATES = 512
_MAX_CHARS = 600
_SEEN_BEFORE_LEARNING = 3


class Template(NamedTuple):
    meaning: Meaning
    slots: tuple[tuple[str, int], ...]  # a fact, and which of the line's numbers it is


class Templates:
    def __init__(self, rules: Rules, *, in_journal: bool) -> None:
        self._rules = rules
        self._afresh = partial(interpret_text, rules=rules, in_journal=in_journal)
        self._of_recent = lru_cache(maxsize=16)(self._afresh)  # a loop repeats its lines to the letter
        self._known: dict[tuple[str, ...], Template | int] = {}  # or how often it has been seen

    def meaning_of(self, text: str) -> Meaning:
        if not self._may_learn(text):
            return self._interpret(text)
        parts = _NUMBER.split(text)
        key = tuple(parts[::2])
        known = self._known.get(key, 0)
        if isinstance(known, int):
            self._note(key, (known + 1 == _SEEN_BEFORE_LEARNING and self._learn(parts)) or known + 1)
            return self._interpret(text)
        sighting = known.meaning.sighting
        if sighting is None:
            return known.meaning
        try:
            sighting = structs.replace(sighting, **{name: int(parts[at]) for name, at in known.slots})
        except ValueError:  # a fraction, this time
            return self._interpret(text)
        return Meaning(sighting, *known.meaning[1:])

    def template_of(self, text: str) -> tuple[Template | None, list[str]]:
        """Learned now if need be. With it come the line's parts, of which every second one is a number."""
        parts = _NUMBER.split(text)
        key = tuple(parts[::2])
        if self._may_learn(text) and isinstance(seen := self._known.get(key, 0), int):
            is_refused = seen >= _SEEN_BEFORE_LEARNING
            self._note(key, (not is_refused and self._learn(parts)) or _SEEN_BEFORE_LEARNING)
        known = self._known.get(key)
        return known if isinstance(known, Template) else None, parts

    def _may_learn(self, text: str) -> bool:
        return len(text) <= _MAX_CHARS and not self._rules.has_own  # a user's pattern may name a number

    def _note(self, key: tuple[str, ...], known: Template | int) -> None:
        if len(self._known) >= _MAX_TEMPLATES:
            self._known.clear()
        self._known[key] = known

    def _interpret(self, text: str) -> Meaning:
        meaning = self._of_recent(text) if len(text) <= _MAX_CHARS else self._afresh(text)
        return Meaning(copy.copy(meaning.sighting), *meaning[1:]) if meaning.sighting else meaning

    def _learn(self, parts: list[str]) -> Template | None:
        as_it_is = self._interpret("".join(parts)).sighting
        if as_it_is is not None and as_it_is.claim not in (None, Kind.OK, Kind.READING):
            return None
        count = len(parts) // 2
        falling = [str(9_000_000 - 1_013 * at) for at in range(count)]
        rising = [str(11 + at) for at in range(count)]
        trials = [falling, rising, ["503"] * count, parts[1::2]]  # 503 is also a status
        meanings = [self._afresh(_with_numbers(parts, numbers)) for numbers in trials]
        first = meanings[0].sighting
        if any(one.stamp or _frame(one) != _frame(meanings[0]) for one in meanings):
            return None
        if first is None:
            return Template(meanings[0], ())
        slots = []
        for name in Sighting.__struct_fields__:
            values = [getattr(one.sighting, name) for one in meanings]
            if values != values[:1] * len(values):
                at = falling.index(str(values[0])) if str(values[0]) in falling else None
                if (
                    at is None
                    or list(map(str, values)) != [numbers[at] for numbers in trials]
                    or isinstance(values[0], str)
                ):
                    return None
                slots.append((name, 2 * at + 1))
        return Template(meanings[-1], tuple(slots))


def _with_numbers(parts: list[str], numbers: Sequence[str]) -> str:
    changed = list(parts)
    changed[1::2] = numbers
    return "".join(changed)


def _frame(meaning: Meaning) -> object:
    return meaning.sighting is None, meaning.is_fragment, meaning.in_flight, meaning.quotes, meaning.texts
