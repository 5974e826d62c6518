"""Recognise whole lines that differ from an earlier one only in their stamp and numbers.

A form is a template, with what stands around it on the line, as one pattern. It holds no knowledge of its
own, and needs none of a reader's state, so any process can apply it.
"""

import re
from collections import defaultdict
from collections.abc import Callable

from msgspec import Struct

from collectors.logs.buffer import Alike, LineBuffer, Origin, Record
from collectors.logs.lookback import UNCAUGHT
from collectors.logs.prefixes import best_stamp, split_carrier, split_own_stamp
from collectors.logs.statements import statements_of
from collectors.patterns import lazy
from collectors.reading.stamps import STAMP, parse_stamps
from collectors.reading.templates import Templates
from collectors.sighting import Sighting
from collectors.text import excerpt

_DIGITS = b"0123456789"
_COUNT = "[1-9][0-9]{0,7}+"
_STAMP = lazy(STAMP)
_MAX_LINE_BYTES = 700
_MAX_KINDS = 512
_MAX_FORMS_OF_A_KIND = 16
_SEEN_BEFORE_LEARNING = 3


class _Form(Struct, eq=False):
    id: int
    match: Callable[[str], re.Match[str] | None]
    mould: Sighting
    groups: dict[str, int]  # "stamp", "line" and the facts


class _Kind(Struct):
    """The lines that are the same without their digits."""

    forms: list[_Form] = []
    missed: int = 0  # since the last form was learned


class Forms:
    def __init__(self, templates: Templates) -> None:
        self._templates = templates
        self._kinds: dict[bytes, _Kind] = {}

    def alike_in(self, buffer: LineBuffer, records: list[Record]) -> list[Alike]:
        """Of the records in the lines that came last."""
        data, kinds, first_serial = buffer.data, self._kinds, buffer.origins[-1].serial
        found: defaultdict[_Form, dict[int, re.Match[str]]] = defaultdict(dict)
        for at, record in enumerate(records):
            line = data[record.start : record.lone_stop]
            if not 0 < len(line) < _MAX_LINE_BYTES or record.serial < first_serial:
                continue
            text, key = line.decode("utf-8", "surrogateescape"), line.translate(None, _DIGITS)
            kind = kinds.get(key) or self._new_kind(key)
            for form in kind.forms:
                if match := form.match(text):
                    found[form][at] = match
                    break
            else:
                self._note_miss(kind, text)
        for kind in kinds.values() if len(found) > 1 else ():
            kind.forms.sort(key=lambda form: -len(found.get(form, ())))
        return [_alike(form, matches, records, buffer.origins[-1]) for form, matches in found.items()]

    def _new_kind(self, key: bytes) -> _Kind:
        if len(self._kinds) >= _MAX_KINDS:
            self._kinds.clear()
        return self._kinds.setdefault(key, _Kind())

    def _note_miss(self, kind: _Kind, line: str) -> None:
        """A kind that has no form is tried again ever more rarely."""
        kind.missed += 1
        tries, rest = divmod(kind.missed, _SEEN_BEFORE_LEARNING)
        is_due = not rest and tries.bit_count() == 1 and len(kind.forms) < _MAX_FORMS_OF_A_KIND
        if is_due and (form := self._learn(line)) is not None:
            kind.forms.append(form)
            kind.missed = 0

    def _learn(self, line: str) -> _Form | None:
        carrier, body = split_carrier(line[:-1])
        statement = next(statements_of(line + " \n"), None)  # as if more followed, so that brackets count
        if statement is None or statement.indent or not statement.is_whole or statement.text != body.rstrip():
            return None
        own_stamp, words = split_own_stamp(statement.text)
        longest = re.sub("[0-9]+", "9" * 8, statement.text)
        if UNCAUGHT.match(words) or body[0] in "}])" or excerpt(longest) != longest:
            return None
        template, parts = self._templates.template_of(words)
        meaning = template and template.meaning
        if not template or not meaning or meaning.sighting is None or meaning.in_flight or meaning.quotes:
            return None
        before, own = line[: -len(body) - 1], statement.text.removesuffix(words)
        uses_own = own_stamp is not None and best_stamp(carrier, own_stamp) is own_stamp
        facts = {at: name for name, at in template.slots}
        if len(facts) < len(template.slots):
            return None
        own_text = _STAMP.search(own) if uses_own else None
        source = "".join(
            [
                _any_digits(before, None if uses_own else carrier),
                "(?P<line>",
                _any_digits(own, own_text[0] if own_text else None),
                *(
                    _number(part, facts.get(at)) if at % 2 else re.escape(part)
                    for at, part in enumerate(parts)
                ),
                ")",
                re.escape(body.removeprefix(statement.text)),
                "\n",
            ]
        )
        pattern = re.compile(source)
        groups = {name: group - 1 for name, group in pattern.groupindex.items()}
        return _Form(hash(source) or 1, pattern.fullmatch, meaning.sighting, groups)


def _alike(form: _Form, matches: dict[int, re.Match[str]], records: list[Record], origin: Origin) -> Alike:
    columns = list(zip(*map(re.Match.groups, matches.values()), strict=True))
    texts = {name: columns[group] for name, group in form.groups.items()}
    lines, stamps = texts.pop("line"), texts.pop("stamp", None)
    facts = {name: list(map(int, column)) for name, column in texts.items()}
    facts["serial"] = [records[at].serial for at in matches]
    numbers: list[int | None] = [origin.numbers[serial - origin.serial] for serial in facts["serial"]]
    parsed = list(parse_stamps(stamps)) if stamps else None
    return Alike(form.id, form.mould, list(matches), lines, numbers, parsed, facts)


def _any_digits(prefix: str, stamp: str | None) -> str:
    """The prefix with any digits in place of its own, and with a group for the stamp."""
    before, stamp, after = prefix.rpartition(stamp) if stamp else (prefix, "", "")
    before, stamp, after = (re.sub("[0-9]", "[0-9]", re.escape(part)) for part in (before, stamp, after))
    return f"{before}(?P<stamp>{stamp}){after}" if stamp else before


def _number(number: str, fact: str | None) -> str:
    if fact is not None:
        return f"(?P<{fact}>{_COUNT})"
    return rf"{_COUNT}\.[0-9]++" if "." in number else _COUNT
