"""What a source's records have shown so far, template by template. It is stored, so it holds no text."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter, sub

from msgspec import Struct

from collectors.model.endings import ENDED_WELL, Ending, ending_of
from collectors.model.events import FAILED, Proof
from collectors.model.observation import Facts, is_surely_productive
from collectors.model.profile import Role
from collectors.profiles.votes import Sign, Vote

COUNTED = ("output", "reasoning", "text", "tools", "thought")
PROMPT, OUTPUT = "<prompt>", "<output>"  # among a template's slots: the sizes that its names gave
_MAX_NAMES = 16
_LEAP_SHARE = 0.3  # of the first value
_NEAR_RECORDS = 5


class SlotStats(Struct, array_like=True):
    """How one number behaves from record to record."""

    first: int
    last: int
    previous: int | None = None
    seen: int = 1
    rises: int = 0
    leaps: int = 0  # rises by about as much as one call would add to a total
    steps: int = 0  # rises by exactly one
    drops: int = 0
    lowest: int = 0

    def add(self, value: int) -> None:
        rise, self.previous, self.last = value - self.last, self.last, value
        self.seen += 1
        self.rises += rise > 0
        self.leaps += rise > max(self.first * _LEAP_SHARE, 1)
        self.steps += rise == 1
        self.drops += rise < 0
        self.lowest = min(self.lowest, value)

    def extend(self, values: list[int]) -> None:
        """Like `add` for each."""
        every = [self.last, *values]
        rises = sorted(map(sub, values, every))
        self.previous, self.last = every[-2:]
        self.seen += len(values)
        self.rises += len(rises) - bisect_right(rises, 0)
        self.leaps += len(rises) - bisect_right(rises, max(self.first * _LEAP_SHARE, 1))
        self.steps += rises.count(1)
        self.drops += bisect_left(rises, 0)
        self.lowest = min(self.lowest, *values)


class TemplateStats(Struct, omit_defaults=True):
    count: int = 0
    votes: dict[Role, int] = {}
    guesses: int = 0
    last_at: int = -1
    has_finish: bool = False  # some instance gave a good call's finish reason along with its size or text
    finishes: int = 0
    unfinished_replies: int = (
        0  # instances with text or a tool call, and an empty finish reason after a first one
    )
    accompanied: int = 0  # instances that followed a better sign of a call
    after_failure: int = 0
    before_drop: int = 0  # instances between a prompt and a far smaller one
    names_conversation: bool = False
    cache_is_beside: bool = False
    slots: dict[str, SlotStats] = {}
    sum_of: tuple[str, str] | None = None  # two numbers that have so far always added up to a third
    sums: int = 0


class SourceStats(Struct):
    filled: frozenset[str] = frozenset()  # the facts that have ever had a value other than zero
    worded: frozenset[str] = frozenset()  # fields of unknown name that have held words when a call ended well
    templates: dict[int, TemplateStats] = {}
    shows_model: bool = False
    sign_at: dict[Sign, int] = {}  # the position of the latest record with each
    failure_at: int | None = None

    def note_facts(self, vote: Vote, stats: TemplateStats) -> None:
        """Harmless to repeat for one record."""
        call = vote.facts
        self.shows_model = self.shows_model or vote.names_model
        stats.cache_is_beside = stats.cache_is_beside or vote.cache_is_beside
        if vote.role not in (Role.CALL, Role.PART) or not call.is_call:
            return
        if new := [name for name in ("finish", *COUNTED) if name not in self.filled and getattr(call, name)]:
            self.filled = self.filled.union(new)
        # Some give a finish reason only when all is not well; then a record without one is no cut.
        if call.finish is None or (ending := ending_of(call.finish)) not in ENDED_WELL:
            return
        stats.has_finish = stats.has_finish or bool(call.prompt or call.text or vote.texts)
        if vote.texts and len(self.worded) < _MAX_NAMES and ending is Ending.NORMAL:
            self.worded |= {name for name, length in vote.texts.items() if length}

    def count(self, vote: Vote, stats: TemplateStats, position: int) -> None:
        """Once for each record."""
        call = vote.facts
        stats.count += 1
        stats.votes[vote.role] = stats.votes.get(vote.role, 0) + 1
        stats.guesses += call.proof is Proof.GUESSED
        stats.after_failure += self.failure_at is not None and position - self.failure_at <= _NEAR_RECORDS
        if vote.role is Role.REPLY:
            stats.accompanied += any(
                at > stats.last_at for sign, at in self.sign_at.items() if sign > vote.sign
            )
        if call.proof is not Proof.GUESSED and not vote.needs_request:
            self._follow(vote, position)
        if vote.role is Role.CALL:
            stats.finishes += call.finish is not None
            stats.unfinished_replies += (
                bool(stats.finishes) and call.finish_absent and is_surely_productive(call)
            )
            _note_numbers(stats, vote)
        stats.last_at = position

    def count_series(self, calls: Sequence[Facts], stats: TemplateStats, positions: Sequence[int]) -> None:
        """Like `count` for each. They follow a call of their template that has been counted."""
        stats.count += len(calls)
        stats.votes[Role.CALL] += len(calls)
        stats.finishes += len(calls) - [call.finish for call in calls].count(None)
        for name, size_of in ((PROMPT, attrgetter("prompt")), (OUTPUT, attrgetter("output"))):
            sizes = list(filter(None, map(size_of, calls)))
            if sizes and name not in stats.slots and len(stats.slots) < _MAX_NAMES:
                first = sizes.pop(0)
                stats.slots[name] = SlotStats(first, first, lowest=first)
            if sizes and name in stats.slots:
                stats.slots[name].extend(sizes)
        if good := next((at for at in range(len(calls), 0, -1) if not _has_failed(calls[at - 1])), 0):
            self.sign_at[Sign.FACTS] = positions[good - 1]
        self.failure_at = positions[-1] if good < len(calls) else None
        stats.last_at = positions[-1]

    def _follow(self, vote: Vote, position: int) -> None:
        if _has_failed(vote.facts):
            self.failure_at = position
        elif vote.role is Role.CALL:
            self.sign_at[vote.sign], self.failure_at = position, None
        elif vote.role is Role.REPLY:  # "turn complete" is written after a failure too
            self.sign_at[vote.sign] = position


def _has_failed(call: Facts) -> bool:
    return call.reported_kind in FAILED or call.finish_absent


def _note_numbers(stats: TemplateStats, vote: Vote) -> None:
    call = vote.facts
    numbers = {} if call.prompt else vote.numbers
    named = {name: size for name, size in ((PROMPT, call.prompt), (OUTPUT, call.output)) if size}
    for name, value in (named | numbers).items():
        if name in stats.slots:
            stats.slots[name].add(value)
        elif len(stats.slots) < _MAX_NAMES:
            stats.slots[name] = SlotStats(value, value, lowest=value)
    if len(numbers) > 2:
        pair = _pair_with_a_sum(numbers)
        stats.sums = stats.sums + 1 if pair is not None and stats.sum_of in (None, pair) else 0
        stats.sum_of = pair


def _pair_with_a_sum(numbers: dict[str, int]) -> tuple[str, str] | None:
    values = set(numbers.values())
    pairs = ((one, other) for one in numbers for other in numbers if numbers[one] > numbers[other] > 0)
    return next((pair for pair in pairs if numbers[pair[0]] + numbers[pair[1]] in values), None)
