"""Read a record by looking it up, once enough records in the same words have been voted on.

A layout is one exact wording, with gaps where its numbers, ids and free text have been seen to change. It
knows which gap gives which fact, because that held for each example. Nothing is assumed: a record that
differs in any other way, or whose numbers could change its meaning, does not fit and is voted on.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import compress, islice, product, repeat, starmap
from operator import and_, eq, gt
from typing import Any, NamedTuple

from msgspec import Struct, structs

from collectors.model.observation import Draft
from collectors.model.profile import Role
from collectors.model.text import EXCERPT_CHARS, excerpt
from collectors.parse.timestamps import Stamp, stamp_of_value
from collectors.profiles import free_text, gaps
from collectors.profiles.entries import Voter
from collectors.profiles.free_text import FENCE
from collectors.profiles.gaps import Column, Formula
from collectors.profiles.names import counts_calls, is_quoted, slot_of
from collectors.profiles.slots import CACHES, INPUTS, Slot
from collectors.profiles.usage import MAX_TOKENS
from collectors.profiles.votes import Vote

# With any other fact, the value may decide what the record means.
_SIZES = ("prompt", "gauge", "window")
_NUMBERS = (
    *_SIZES,
    "turn",
    "attempt",
    "output",
    "reasoning",
    "text",
    "tools",
    "cached",
    "duration_s",
    "cost_usd",
)
_IDS = ("call_id", "session")
_PLAIN_SIZES = range(100, MAX_TOKENS)  # a smaller one may be taken for something else
_CODES = (Slot.STATUS, Slot.LEVEL, Slot.SUCCESS)
_OUTPUTS = frozenset({Slot.OUTPUT, Slot.BARE_OUTPUT})
_SORTS = (CACHES, INPUTS, _OUTPUTS, frozenset({Slot.TOTAL}))
_WITHOUT_TOTAL = (CACHES | INPUTS) - {Slot.CACHE_BESIDE}
_NO_STATUS = r"(?![45][0-9]{2}(?![0-9]))"
LONGEST_CHARS = 2000  # of a record that has a layout
_NOT_TOO_LONG = rf"(?!(?s:.{{{LONGEST_CHARS}}}))"
_LIKE_A_KEY = "a1b2c3d4e5f6"


class Example(NamedTuple):
    """A record that has been voted on."""

    text: str  # as it is in the log
    shown: str  # the part of that which is kept as evidence
    words: str  # the part that rules are tried on
    vote: Vote
    stamp: Stamp | None  # the one that gives its time
    is_json: bool

    def with_free_text_fenced(self) -> "Example":
        """A profile's entry may read anything in a record, so with one nothing is free."""
        vote = self.vote
        if vote.role is not Role.CALL or not vote.facts.has_facts or vote.quotes or vote.entry:
            return self
        fenced = {text: f"{FENCE}{text}{FENCE}" for text in free_text.texts_in(self.shown, vote.words)}
        return self._replace(
            text=free_text.replaced(self.text, fenced),
            shown=free_text.replaced(self.shown, fenced),
            words=free_text.replaced(self.words, dict.fromkeys(fenced, "")),
        )


class Found(NamedTuple):
    """The records that fit one layout."""

    places: list[int]
    facts: dict[str, list[Any]]  # those that differ from one record to the next
    excerpts: list[str]
    stamps: Column | None  # as they are written; None if no one gap gives the time


_ReplyFormula = Callable[[Sequence[Column]], dict[str, list[Any]]]  # for the facts that a reply's text gives


class Layout(Struct, eq=False):
    vote: Vote  # on one of its examples
    pattern: re.Pattern[str]
    facts: dict[str, Formula]
    reply: _ReplyFormula | None
    shown: Formula
    is_shown_whole: bool  # whatever is in the gaps, there is nothing to mask or to cut
    stamp: Formula | None
    conditions: list[Formula]
    uses: int = 0

    def find(self, texts: Iterable[str], places: Iterable[int]) -> Found | None:
        """`places` are any numbers by which the caller knows the texts."""
        matches = list(map(self.pattern.fullmatch, texts))
        if not any(matches):
            return None
        columns = list(zip(*map(re.Match.groups, filter(None, matches)), strict=True))
        fitting = list(compress(places, matches))
        self.uses += len(fitting)
        facts = {name: list(formula(columns)) for name, formula in self.facts.items()}
        facts |= self.reply(columns) if self.reply else {}
        fits: Iterable[bool] = repeat(True, len(fitting))
        for condition in self.conditions:
            fits = map(and_, fits, condition(columns))
        for name in facts.keys() & _SIZES:
            if min(facts[name]) not in _PLAIN_SIZES or max(facts[name]) not in _PLAIN_SIZES:
                fits = map(and_, fits, map(_PLAIN_SIZES.__contains__, facts[name]))
        if not all(fits := list(fits)):
            fitting, columns = list(compress(fitting, fits)), [tuple(compress(one, fits)) for one in columns]
            facts = {name: list(compress(values, fits)) for name, values in facts.items()}
        shown = self.shown(columns) if self.is_shown_whole else map(excerpt, self.shown(columns))
        excerpts = list(islice(shown, len(fitting)))
        return Found(fitting, facts, excerpts, self.stamp and list(self.stamp(columns))) if fitting else None


def key_of(example: Example, voter: Voter) -> object:
    """Examples with the same key may share a layout."""
    wording, tokens = gaps.split(example.text)
    vote, slots = example.vote, _slots_in(wording, example.vote)
    kinds = tuple(
        token if slot in _CODES else gaps.pattern_of(token) for token, slot in zip(tokens, slots, strict=True)
    )
    sizes = _sizes_compared(slots, tokens)
    relations = _relations(sizes.values(), [tokens[at] for at in sizes])
    marks = tuple(voter.match_digit_rules(example.words) or ())
    return wording, kinds, relations, marks, vote.role, vote.facts.status, vote.facts.model


def _slots_in(wording: Sequence[str], vote: Vote) -> list[Slot | None]:
    """Of each gap. A count of calls is like a code: one call is a call, and more are a total."""
    meanings = vote.entry.slots if vote.entry else {}
    names = map(gaps.name_at_end, wording[:-1])
    return [Slot.STATUS if counts_calls(name) else slot_of(meanings.get(name, name)) for name in names]


def _sizes_compared(slots: Sequence[Slot | None], tokens: Sequence[str]) -> dict[int, Slot]:
    """The gaps whose numbers decide whether cached tokens are inside the input."""
    deciding = CACHES | INPUTS | _OUTPUTS | {Slot.TOTAL} if Slot.TOTAL in slots else _WITHOUT_TOTAL
    sizes = {
        at: slot
        for at, slot in enumerate(slots)
        if slot is not None and slot in deciding and gaps.pattern_of(tokens[at]) in gaps.COUNTS
    }
    return {} if CACHES.isdisjoint(sizes.values()) or INPUTS.isdisjoint(sizes.values()) else sizes


def _relations(slots: Iterable[Slot], tokens: Iterable[str]) -> tuple[bool, ...]:
    """Whether a cache is larger than the input, and whether the total has room for it."""
    sizes = [(slot, int(token.replace(",", ""))) for slot, token in zip(slots, tokens, strict=True)]
    caches, inputs, outputs, totals = ([size for slot, size in sizes if slot in sort] for sort in _SORTS)
    rests = (total - fresh - output for total, fresh, output in product(totals, inputs, outputs or [0]))
    return (*starmap(gt, product(caches, inputs)), *starmap(eq, product(rests, (0, *caches))))


def layout_of(examples: Sequence[Example], voter: Voter) -> Layout | None:
    """None if the votes differ in a way that the gaps do not account for."""
    vote, wording = examples[-1].vote, gaps.split(examples[-1].text)[0]
    slots = _slots_in(wording, vote)
    every = list(zip(*(gaps.split(one.text)[1] for one in examples), strict=True))
    # Gaps that have always been equal must stay so, because there is no telling which of them gives a fact.
    columns = list(dict.fromkeys(column for column in every if len(set(column)) > 1))
    numbers = {
        at: columns.index(column)
        for at, column in enumerate(every)
        if column in columns and gaps.pattern_of(column[0]) == gaps.WHOLE
    }
    counts = [column for at, column in numbers.items() if slots[at] in CACHES | INPUTS]
    lengths = [column for at, column in numbers.items() if slots[at] is Slot.TEXT_SIZE]
    reply = _reply_formula(examples, columns, lengths)
    explained = free_text.FACTS_OF_A_REPLY if reply else ()
    facts = _formulas_of([one.vote.facts for one in examples], columns, counts, explained)
    shown = gaps.text_formula([one.shown for one in examples], columns)
    words = gaps.text_formula([one.words for one in examples], columns)
    stamp = _stamp_formula([one.stamp for one in examples], columns)
    if (
        facts is None
        or shown is None
        or words is None
        or not _are_alike(examples, has_stamp=stamp is not None)
    ):
        return None
    if _may_hide_a_fact(
        vote.facts, slots, [] if reply else [gaps.name_at_end(wording[at]) for at in numbers]
    ):
        return None
    sizes = _sizes_compared(slots, [column[0] for column in every])
    conditions = [_same_relations(sizes, every, columns)] if sizes else []
    if len({one.words for one in examples}) > 1:
        conditions.append(_same_rules_match(words, columns, voter))
    pattern = _pattern_of(wording, every, columns, has_failed=(vote.facts.status or 0) >= 400)
    return Layout(vote, pattern, facts, reply, shown, _is_shown_whole(shown, columns), stamp, conditions)


def _may_hide_a_fact(call: Draft, slots: Sequence[Slot | None], names: Sequence[str]) -> bool:
    """Whether a fact may follow from the numbers of these names, though it was the same in each example."""
    has_output_left_over = Slot.TOTAL in slots and _OUTPUTS.isdisjoint(slots)
    is_in_measured_text = call.added is not None and any(
        slot_of(name) is None or is_quoted(name) for name in names
    )
    return (has_output_left_over and call.prompt is not None) or is_in_measured_text


def _pattern_of(
    wording: Sequence[str], every: Sequence[Column], columns: Sequence[Column], *, has_failed: bool
) -> re.Pattern[str]:
    """In a line that gives an error's status, no other number may look like one."""
    parts, seen = [re.escape(wording[0])], set()
    for column, after in zip(every, wording[1:], strict=True):
        if column not in columns:
            parts.append(re.escape(column[0].strip(FENCE)))
        elif column in seen:
            parts.append(f"(?P=gap{columns.index(column)})")
        else:
            parts.append(
                f"{_NO_STATUS * has_failed}(?P<gap{columns.index(column)}>{gaps.pattern_of(column[0])})"
            )
        seen.add(column)
        parts.append(re.escape(after))
    has_free_text = any(gaps.is_free_text(column[0]) for column in columns)
    return re.compile(_NOT_TOO_LONG * has_free_text + "".join(parts))


def _reply_formula(
    examples: Sequence[Example], columns: Sequence[Column], lengths: Sequence[int]
) -> _ReplyFormula | None:
    """For the gap of free text that is the reply, if one is. `lengths` are the gaps that state its length."""
    in_json = examples[0].is_json

    def formula(at: int, given: Sequence[Column]) -> dict[str, list[Any]]:
        stated = [max((int(given[one][row]) for one in lengths), default=0) for row in range(len(given[at]))]
        return free_text.facts_of_replies(given[at], stated, in_json=in_json)

    facts = {name: [getattr(one.vote.facts, name) for one in examples] for name in free_text.FACTS_OF_A_REPLY}
    bare = [[token.strip(FENCE) for token in column] for column in columns]
    texts = (at for at, column in enumerate(columns) if gaps.is_free_text(column[0]))
    return next((partial(formula, at) for at in texts if formula(at, bare) == facts), None)


def _formulas_of(
    calls: Sequence[Draft], columns: Sequence[Column], counts: Sequence[int], explained: Sequence[str]
) -> dict[str, Formula] | None:
    """For all facts but the `explained`. `counts` are the gaps that a prompt's size may be the sum of."""
    formulas = {}
    rows = map(structs.astuple, calls)
    for name, values in zip(Draft.__struct_fields__, zip(*rows, strict=True), strict=True):
        if name in explained or all(value == values[0] for value in values):
            continue
        if None in values or name not in (*_NUMBERS, *_IDS):
            return None
        formula = (gaps.text_formula if name in _IDS else gaps.copy_formula)(values, columns)
        if formula is None and name in _SIZES:
            formula = gaps.sum_formula(values, columns, counts)
        if formula is None:
            return None
        formulas[name] = formula
    return formulas


def _stamp_formula(stamps: Sequence[Stamp | None], columns: Sequence[Column]) -> Formula | None:
    given = (at for at, column in enumerate(columns) if list(map(stamp_of_value, column)) == stamps)
    at = None if None in stamps else next(given, None)
    return None if at is None else lambda columns: columns[at]


def _are_alike(examples: Sequence[Example], *, has_stamp: bool) -> bool:
    """In all but their facts.

    Numbers of unknown name matter only in a call that has no size, and texts' lengths only if one is empty.
    """

    def rest_of(vote: Vote) -> Vote:
        numbers = vote.numbers if vote.role is Role.CALL and not vote.facts.prompt else {}
        texts = dict.fromkeys(vote.texts, 1) if all(vote.texts.values()) else vote.texts
        return structs.replace(
            vote, facts=Draft(), words="", numbers=numbers, texts=texts, stamp=vote.stamp and first.stamp
        )

    first = examples[0].vote
    if first.stamp is not None and not has_stamp:
        return False
    return all(rest_of(one.vote) == rest_of(first) for one in examples)


def _same_rules_match(words: Formula, examples: Sequence[Column], voter: Voter) -> Formula:
    """A rule may match "failed: 429" and not "failed: 12"."""
    marks, marks_of_ones = (
        voter.match_digit_rules(next(iter(words(columns)))) for columns in (examples, [["1"]] * len(examples))
    )

    def condition(columns: Sequence[Column]) -> Iterable[bool]:
        texts = list(words(columns))
        if marks == marks_of_ones and voter.match_digit_rules("\n".join(texts)) == marks:
            return repeat(True, len(texts))  # those rules match any number, and no other matches anywhere
        return map(eq, map(voter.match_digit_rules, texts), repeat(marks))

    return condition


def _same_relations(sizes: dict[int, Slot], every: Sequence[Column], examples: Sequence[Column]) -> Formula:
    """Some of the sizes may be a part of the wording."""
    compared = [every[at] for at in sizes]
    expected = _relations(sizes.values(), [column[0] for column in compared])

    def condition(columns: Sequence[Column]) -> Iterable[bool]:
        each = (columns[examples.index(one)] if one in examples else repeat(one[0]) for one in compared)
        return (_relations(sizes.values(), row) == expected for row in zip(*each, strict=False))

    return condition


def _is_shown_whole(shown: Formula, columns: Sequence[Column]) -> bool:
    """Free text or an id with dashes may hold a key. The rest is tried with long numbers, and ids like keys."""
    if any(gaps.is_free_text(token) or (gaps.is_id(token) and not token.isalnum()) for token, *_ in columns):
        return False
    worst = [
        [(_LIKE_A_KEY * len(token))[: len(token)] if gaps.is_id(token) else token.rjust(8, "1")]
        for token, *_ in columns
    ]
    text = next(iter(shown(worst)))
    return len(text) < EXCERPT_CHARS // 2 and excerpt(text) == text
