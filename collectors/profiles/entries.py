"""The entries of the user's profile and of the shipped ones: find the one for a record, and apply it."""

import tomllib
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

import msgspec
import re2
from msgspec import Struct, structs

from collectors.model.events import FAILED, Kind, Proof
from collectors.model.patterns import lazy
from collectors.model.profile import Joins, ProfileEntry, Role
from collectors.parse.fields import Fields, parse_number, unpacked
from collectors.profiles.names import MEANINGS
from collectors.profiles.record import Record, template_of
from collectors.profiles.recorded import vote_on_recorded
from collectors.profiles.rules import DATA, Rules, re2_options, searched_bytes, set_of, spelt_out
from collectors.profiles.votes import Sign, Vote
from collectors.profiles.voting import vote_on

_NUMBER_CHARS = frozenset("0123456789,.kM")
# A pattern can tell numbers apart if it still has the second of these once the first is taken out.
_OF_ANY_NUMBER = lazy(rb"\\x[0-2][0-9a-f]|\\d[+*]|\\W\{[\d,]+\}|\)\{1\}")
_OF_DIGITS = lazy(rb"\d|\\d|digit|\\p")
_SILENT = frozenset({Role.NOISE, Role.QUOTATION, Role.TOTAL})
_KINDS = {Role.RESET: Kind.CONTEXT_RESET, Role.COMPACTION: Kind.COMPACTION}


class Sample(Struct, frozen=True, forbid_unknown_fields=True):
    """A log in a shipped profile's layout, and what it must be read as."""

    log: str
    events: tuple[Kind, ...]
    tokens: int | None = None


class ShippedProfile(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    entry: tuple[ProfileEntry, ...]
    sample: tuple[Sample, ...]
    words: dict[str, str] = {}


@cache
def shipped_profiles() -> tuple[ShippedProfile, ...]:
    profiles = []
    for path in sorted((DATA / "profiles").glob("*.toml")):
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        for table in data["entry"]:
            table["id"] = f"{path.stem}.{table['id']}"
            if "pattern" in table:
                table["pattern"] = spelt_out(table["pattern"], data.get("words", {}))
        profiles.append(msgspec.convert(data | {"name": path.stem}, ShippedProfile))
    return tuple(profiles)


class _Search:
    """Some entries, ready to be looked through. The first that matches decides."""

    def __init__(self, entries: Sequence[ProfileEntry]) -> None:
        self.by_template = {one.template: one for one in reversed(entries) if one.template is not None}
        self._with_pattern = [one for one in entries if one.pattern is not None]
        self.patterns = tuple(one.pattern or "" for one in self._with_pattern)
        self._with_where = [one for one in entries if one.where]
        self._for_names = lru_cache(maxsize=256)(self._that_may_fit)

    def _that_may_fit(self, names: tuple[str, ...]) -> list[ProfileEntry]:
        """Those whose paths all begin with one of these names."""
        starts = {"*", *(str(name).partition(".")[0] for name in names)}
        return [
            one
            for one in self._with_where
            if all(wanted is False or path.partition(".")[0] in starts for path, wanted in one.where.items())
        ]

    @cached_property
    def _set(self) -> Any:
        return set_of(self.patterns)

    def find(self, record: Record) -> ProfileEntry | None:
        if (fields := record.fields) is not None:
            for entry in self._for_names(tuple(fields)):
                if all(_has(fields, path, wanted) for path, wanted in entry.where.items()):
                    return entry
        hits = self._set.Match(searched_bytes(record.message)) if self.patterns else None
        return self._with_pattern[min(hits)] if hits else None


@cache
def _shipped(off: frozenset[str]) -> _Search:
    return _Search(
        [one for profile in shipped_profiles() if profile.name not in off for one in profile.entry]
    )


class Voter:
    """The user's entries and rules win over the shipped entries, and those over what a record suggests."""

    def __init__(self, rules: Rules, own: Sequence[ProfileEntry] = ()) -> None:
        self.rules, self.own = rules, tuple(own)
        self._own = _Search(own)

    @property
    def _shipped(self) -> _Search:
        return _shipped(self.rules.off)

    def shipped_cues(self) -> tuple[str, ...]:
        return self._shipped.patterns

    def own_cues(self) -> tuple[str, ...]:
        """Patterns that between them find every line that an entry of the user's could be for."""
        runs = [max(_runs_of_letters(template), key=len) for template in self._own.by_template]
        of_objects = ["^\\{|: \\{"] if any(one.where for one in self.own) else []
        return (*self._own.patterns, *map(re2.escape, runs), *of_objects)

    @cached_property
    def match_digit_rules(self) -> Callable[[str], list[int] | None]:
        """Numbers the rules and entries that match a text, among those that can tell one number from another."""
        return _matcher_of_digits(self.rules, self._own.patterns + self._shipped.patterns)

    def vote(self, record: Record) -> Vote:
        if record.fields is not None and (recorded := vote_on_recorded(record.fields)) is not None:
            return recorded
        template = template_of(record)
        entry = self._own.find(record) or self._own.by_template.get(template)
        if entry is None and not self.rules.is_own_match(record.message):
            entry = self._shipped.find(record)
        vote = vote_on(record, self.rules, {}) if entry is None else self._under(entry, record)
        vote.template, vote.entry = template if entry is None or entry.template else entry.id, entry
        return vote

    def _under(self, entry: ProfileEntry, record: Record) -> Vote:
        if entry.role in _SILENT:
            return Vote(entry.role, quotes=entry.role is Role.QUOTATION)
        part = _part_of(entry, record)
        vote = vote_on(part, self.rules, entry.slots, about_model=True)
        if part is not record and vote.stamp is None and record.fields is not None:
            vote.stamp = vote_on(record, self.rules, {}, about_model=True).stamp
        _give_role(vote, entry)
        return vote


@cache
def _matcher_of_digits(rules: Rules, of_entries: tuple[str, ...]) -> Callable[[str], list[int] | None]:
    patterns = set_of(
        b"(?m)" + pattern  # so that many texts can be tried as one
        for pattern in (*rules.alternatives(), *map(str.encode, of_entries))
        if _OF_DIGITS.search(_OF_ANY_NUMBER.sub(b"", pattern))
    )
    return lambda text: patterns.Match(text.encode(errors="replace"))


def _give_role(vote: Vote, entry: ProfileEntry) -> None:
    call, role = vote.facts, entry.role
    kind = call.reported_kind
    if kind is Kind.CONTEXT_SAMPLE and role in (Role.CALL, Role.REPLY, Role.PART):
        call.prompt, call.gauge = (None, call.gauge) if role is Role.PART else (call.gauge, None)
    has_failed = kind in FAILED or kind is Kind.UNKNOWN
    if role in _KINDS:
        call.reported_kind = _KINDS[role]
    elif role in (Role.SIZE, Role.REQUEST):
        call.gauge, call.prompt = call.gauge or call.prompt, None
        call.reported_kind = Kind.CONTEXT_SAMPLE if call.gauge or call.window else None
    elif entry.kind is not None and (kind not in FAILED or call.is_weak):
        call.reported_kind, call.is_weak = entry.kind, False
    elif role is Role.ERROR and kind not in FAILED:
        call.reported_kind, call.is_weak = Kind.UNKNOWN, True
    elif role is not Role.ERROR and not has_failed:
        call.reported_kind, call.is_weak = None if role is Role.PART else Kind.OK, False
    if entry.never_cut:
        call.finish_absent = False
    call.proof, call.status_only = Proof.LOGGED, entry.joins is Joins.NONE and call.status is not None
    vote.role = Role.ERROR if role is Role.REPLY and has_failed else role
    vote.sign = Sign.REPLY if role is Role.REPLY else Sign.FACTS
    vote.names_model, vote.needs_request, vote.in_flight = role is not Role.OTHER_SERVICE, False, False


def _part_of(entry: ProfileEntry, record: Record) -> Record:
    """What is to be read of the record."""
    if entry.pattern is not None:
        groups = _compiled(entry.pattern).search(searched_bytes(record.message).decode())
        fields: Fields = {name: _typed(text) for name, text in groups.groupdict().items() if text is not None}
        if entry.role is Role.ERROR:
            fields.setdefault("error", record.message)
    elif record.fields is None:
        return (
            record if not entry.sets else structs.replace(record, text=f"{record.text} {_pairs(entry.sets)}")
        )
    elif entry.at is not None:
        inner = _at(record.fields, entry.at)
        fields = inner if isinstance(inner, dict) else {}
    elif not entry.sets:
        return record
    else:
        fields = record.fields
    return Record(fields=fields | entry.sets, table=record.table, in_journal=True)


def _pairs(sets: dict[str, str | int]) -> str:
    return " ".join(f"{name}={value!r}" for name, value in sets.items())


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern, re2_options(capture=True))


def _typed(text: str) -> object:
    if text[:1].isdecimal() and _NUMBER_CHARS.issuperset(text):
        try:
            return parse_number(text)
        except ValueError:
            return text
    return text


def _has(fields: Fields, path: str, wanted: str | bool) -> bool:
    value = _at(fields, path)
    return bool(value) is wanted if isinstance(wanted, bool) else value == wanted


def _at(fields: Fields, path: str) -> Any:
    """A name may have dots of its own. `*` stands for any field that holds an object."""
    if path in fields:
        return fields[path]
    name, dot, rest = path.partition(".")
    if not dot:
        return None
    for inner in map(unpacked, fields.values() if name == "*" else (fields.get(name),)):
        if isinstance(inner, dict) and (value := _at(inner, rest)) is not None:
            return value
    return None


def _runs_of_letters(template: str) -> list[str]:
    return "".join(char if char.isalpha() else " " for char in template).split() or [template[:1]]


def fault_in(entry: ProfileEntry) -> str | None:
    """Why a pattern of the user's cannot be used."""
    try:
        compiled = _compiled(entry.pattern or "x")
    except re2.error as error:
        why = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        return f"{why}. Patterns are RE2: no look-around and no back-references."
    if compiled.search(""):
        return "it matches every line. Give the words to look for."
    if unknown := set(compiled.groupindex) - set(MEANINGS):
        return f"there is no use for a group named {min(unknown)}. The names: {', '.join(MEANINGS)}."
    return None
