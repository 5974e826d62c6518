"""Wordings as data: load the rules, and find the ones that a text matches.

RE2 takes time in proportion to the text whatever the pattern, so no rule and no line can hang us.
"""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import re2
from msgspec import Struct

from collectors.model.events import Kind
from collectors.model.patterns import lazy


class Mark(StrEnum):
    """What a rule can emit besides an event."""

    QUOTE = "quote"
    ASIDE = "aside"
    MODEL = "model"
    PROVIDER = "provider"
    OTHER_SERVICE = "other_service"
    SIDE_SERVICE = "side_service"
    TOTALS = "totals"
    LANGUAGE_MODEL = "language_model"
    OWN_CHECK = "own_check"
    SIDE_CALL = "side_call"
    REQUEST = "request"
    REPLY = "reply"
    OUTCOME = "outcome"
    STATUS = "status"
    SIZE = "size"
    OVERFLOW_SIZE = "overflow_size"
    COMPACTION_SIZE = "compaction_size"
    RESET_FULL = "reset_full"
    RESET_REQUESTED = "reset_requested"
    RESET_STUCK = "reset_stuck"


class Sample(Struct, frozen=True):
    line: str
    kind: Kind | None = None
    tokens: int | None = None
    window: int | None = None


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    emits: str  # a Kind or a Mark
    pattern: str
    unless: str | None = None
    own_service: bool = False  # other services use these words too, so it yields when one is named
    needs_model: bool = False  # the words are so common that the line must also speak of the model
    vague: bool = False
    matches: tuple[str | Sample, ...] = ()
    ignores: tuple[str, ...] = ()


DATA = Path(__file__).with_name("data")
_CLASS_OR_SPACE = lazy(r"\\.|\[(?:\\.|[^\]\\])*\]| \??")
_BRACKET_OR_BAR = lazy(r"\\.|\[(?:\\.|[^\]\\])*\]|([()|])")
_WORD_LIST = lazy(r"<<(\w+)>>")
NAMED_GROUP = lazy(r"\(\?P<(\w+)>")
_GROUPS = frozenset(
    {
        "tokens",
        "used",
        "window",
        "limit",
        "status",
        "code",
        "prompt",
        "output",
        "reasoning",
        "tools",
        "text",
        "allowance",
    }
)
_MAX_PROGRAM_SIZE = 5000
SEARCHED_CHARS = 16_000  # of one record
# These matter only once a record is known to be of some sort, so they are not tried on every one.
_SELDOM_ASKED = frozenset(
    {Mark.OUTCOME, Mark.REQUEST, Mark.OWN_CHECK, Mark.OVERFLOW_SIZE, Mark.COMPACTION_SIZE}
    | {Mark.RESET_FULL, Mark.RESET_REQUESTED, Mark.RESET_STUCK}
)
_EVENTS = frozenset(Kind) | {Mark.STATUS}


def searched_bytes(text: str) -> bytes:
    """The start of a record, which is all that patterns are tried on."""
    return text[:SEARCHED_CHARS].encode(errors="replace")


def re2_options(*, capture: bool) -> Any:
    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.never_capture = not capture
    options.max_mem = 32 << 20
    return options


def set_of(patterns: Iterable[str | bytes]) -> Any:
    """Its `Match` gives the numbers of the patterns that are found in a text, or None."""
    compiled = re2.Set.SearchSet(re2_options(capture=False))
    for pattern in patterns:
        compiled.Add(pattern)
    compiled.Compile()
    return compiled


def in_plain_re2(pattern: str) -> bytes:
    """In a rule, a space also matches `_`, `-`, `.` or nothing."""
    return _CLASS_OR_SPACE.sub(lambda part: "[ _.-]?" if part[0][0] == " " else part[0], pattern).encode()


def alternatives_of(pattern: str) -> Iterator[str]:
    """Of a shipped pattern. A user's may set a flag in one that holds for the next."""
    depth = start = 0
    for part in _BRACKET_OR_BAR.finditer(pattern):
        if part[1] != "|":
            depth += (part[1] == "(") - (part[1] == ")")
        elif not depth:
            yield pattern[start : part.start()]
            start = part.end()
    yield pattern[start:]


class CompiledRule:
    """Compiled at first use: most runs need the groups of only a few rules."""

    def __init__(self, rule: Rule, *, is_own: bool = False) -> None:
        self.rule, self.is_own = rule, is_own
        self.emits = rule.emits
        self.is_event = rule.emits in _EVENTS

    @cached_property
    def _pattern(self) -> Any:
        return re2.compile(in_plain_re2(self.rule.pattern), re2_options(capture=True))

    @cached_property
    def _groups(self) -> list[tuple[str, int]]:
        return [
            (name.decode() if isinstance(name, bytes) else name, index)
            for name, index in self._pattern.groupindex.items()
        ]

    @cached_property
    def _unless(self) -> Any:
        return self.rule.unless and set_of([in_plain_re2(self.rule.unless)])

    def is_vetoed_by(self, text: bytes) -> bool:
        return bool(self._unless and self._unless.Match(text))

    def span(self, text: bytes) -> tuple[int, int]:
        start, end = self._pattern.search(text).span()
        return start, end

    def groups(self, text: bytes) -> dict[str, str]:
        found = self._pattern.search(text)
        return {name: found[index].decode() for name, index in self._groups if found[index] is not None}


class RuleSet:
    """Rules that are tried in one pass. Compiled at first use."""

    def __init__(self, rules: Iterable[CompiledRule]) -> None:
        self._rules = list(rules)

    def __len__(self) -> int:
        return len(self._rules)

    @cached_property
    def _set(self) -> Any:
        return set_of(in_plain_re2(one.rule.pattern) for one in self._rules)

    def matching(self, text: bytes) -> list[CompiledRule]:
        """In the order of the rules."""
        if not (hits := self._rules and self._set.Match(text)):
            return []
        return [rule for index in sorted(hits) if not (rule := self._rules[index]).is_vetoed_by(text)]


class Rules:
    """In several sets, because the states of one automaton for them all would outgrow RE2's cache."""

    def __init__(self, rules: Sequence[Rule], own: int = 0, off: frozenset[str] = frozenset()) -> None:
        """The first `own` are the user's. `off` may name shipped profiles too."""
        self.off, self.rules = off, tuple(rules)
        self.compiled = every = [CompiledRule(rule, is_own=at < own) for at, rule in enumerate(rules)]
        self.own_rules = RuleSet(every[:own])
        self.events = RuleSet(one for one in every if one.is_event)
        self.marks = RuleSet(one for one in every if not one.is_event and one.emits not in _SELDOM_ASKED)
        self.seldom_asked = {
            mark: RuleSet(one for one in every if one.emits == mark) for mark in _SELDOM_ASKED
        }

    @cached_property
    def provider_names(self) -> Any:
        """Finds in a block that a provider or a model is named."""
        named = "|".join(rule.pattern for rule in self.rules if rule.emits == Mark.PROVIDER)
        return re2.compile(in_plain_re2(named or "\\bllm\\b"), re2_options(capture=False))

    def is_own_match(self, text: str) -> bool:
        return bool(self.own_rules and self.own_rules.matching(searched_bytes(text)))

    def alternatives(self) -> list[bytes]:
        """Of every `pattern` and `unless`, in plain RE2. A user's are kept whole."""
        return [
            in_plain_re2(part)
            for one in self.compiled
            for pattern in filter(None, (one.rule.pattern, one.rule.unless))
            for part in ([pattern] if one.is_own else alternatives_of(pattern))
        ]


def fault_in(rule: Rule) -> str | None:
    """Why a user's rule cannot be used."""
    for pattern in filter(None, (rule.pattern, rule.unless)):
        try:
            compiled = re2.compile(in_plain_re2(pattern), re2_options(capture=True))
        except re2.error as error:
            why = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
            return f"{why}. Patterns are RE2: no look-around and no back-references."
        if compiled.search(b""):
            return "it matches every line. Give the words to look for."
        if compiled.programsize > _MAX_PROGRAM_SIZE:
            return "it is too large to search quickly. Use smaller repeat counts."
    groups = set(NAMED_GROUP.findall(rule.pattern))
    if unknown := groups - _GROUPS:
        return f"there is no use for a group named {min(unknown)}. The names: {', '.join(sorted(_GROUPS))}."
    if rule.emits == Mark.STATUS and "status" not in groups:
        return "it needs a group for the code, like (?P<status>\\d+)."
    return None


def spelt_out(pattern: str | list[str], words: dict[str, str]) -> str:
    """A list holds alternatives, and `<<name>>` stands for one of the file's `[words]`."""
    whole = pattern if isinstance(pattern, str) else "|".join(pattern)
    return _WORD_LIST.sub(lambda name: f"(?:{words[name[1]]})", whole)


@cache
def built_in_list() -> tuple[Rule, ...]:
    data = tomllib.loads((DATA / "rules.toml").read_text(encoding="utf-8"))
    tables = data["rule"]
    for table, key in product(tables, ("pattern", "unless")):
        if key in table:
            table[key] = spelt_out(table[key], data["words"])
    return msgspec.convert(tables, tuple[Rule, ...])


@cache
def rules_with(own: tuple[Rule, ...] = (), off: frozenset[str] = frozenset()) -> Rules:
    """A user's own rules come first, so they decide."""
    return Rules([*own, *(rule for rule in built_in_list() if rule.id not in off)], len(own), off)


def built_in_rules() -> Rules:
    return rules_with((), frozenset())
