"""Whether failures in a row prove that one conversation is wedged, so that a reset is right."""

from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from enum import Enum
from itertools import pairwise, takewhile
from math import inf

from collectors.health.incident_text import reset_cannot_help
from collectors.health.subjects import each_has_its_own, model_of, parties_of, subjects_of
from collectors.model.events import PRODUCTIVE, Event, Kind, Proof
from collectors.model.patterns import lazy
from collectors.model.views import Sight

_GROWTH_SHARE = 1.06  # from one wake to the next
_GROWTH_TOKENS = 4_000
_SAME_HISTORY_SHARE = 1.02
_WAKE_TOKENS, _WAKE_SHARE = 100, 0.005
_MORE_ROOM_SHARE = 1.4
_TRIES_AT_A_CURE = 9
_ALIKE_RATIO = 0.85
_STILL_WORKING_S = 3600.0
_SAME_WAKES_S = 6 * 3600.0
_TAG = lazy(r"(?:\S*\d\S* )*\[([a-z][a-z_-]*)\]")
_LEVELS = frozenset(
    {"error", "err", "warn", "warning", "fatal", "info", "debug", "ok", "fail", "usage", "llm", "api"}
)
_NOT_WORDS = lazy(r"\S*\d\S*|\W")
_TRY = lazy(r"(?i)\b(?:attempt|retry|try)[ :=#]{0,2}(\d+) ?(?:/|of) ?\d")


class Doubt(Enum):
    """What keeps the breaker from acting, and what would let it."""

    SIDE_CALLS = (
        "they seem to be a subagent's or a helper's calls, not the main conversation's",
        "It acts when the main conversation fails.",
    )
    ALLOWANCE = (
        "the room kept for the reply is what does not fit",
        "Lower max_tokens: a fresh session would fail too.",
    )
    CURING = (
        "the prompt, the model or the limit changes, so the harness may be curing it",
        "It acts if the same prompt keeps failing.",
    )
    OTHER_PROMPTS = (
        "they differ, so they may be about different chats or jobs",
        "It acts if one of them keeps failing.",
    )
    ONE_ROUND = ("they are the retries of one wake", "It acts if the next wake fails too.")
    UNSEEN_REASONING = (
        "they only lack text, and its files record neither reasoning nor tool calls",
        "Log the number of tool calls too: `turnwatch doctor` shows how.",
    )
    RECOVERED = ("its log says that a retry or a fallback worked", "It acts if that stops working.")
    ANNOUNCED_CURE = (
        "its log says that it is trimming the history or falling back",
        f"It acts if {_TRIES_AT_A_CURE} calls in a row fail.",
    )
    UNORDERED = (
        "its logs have no timestamps, and the first failures may be older than the last good call",
        "It acts if new calls keep failing. `pm2 start --time` adds timestamps.",
    )
    OTHERS_WORK = (
        "other conversations are working, and the steps would clear them too",
        "Clear that one conversation by hand.",
    )
    UNSEEN_SUCCESS = (
        "its files never show a good call, and some may have come between",
        "Log each good call: `turnwatch doctor` shows how.",
    )
    BUFFERED = (
        "Python is holding back its output, and good calls may be waiting there",
        "Start it with PYTHONUNBUFFERED=1.",
    )

    @property
    def why(self) -> str:
        return self.value[0]

    @property
    def remedy(self) -> str:
        return self.value[1]


def doubt_about(
    strikes: Sequence[Event], needed: int, events: Sequence[Event], sight: Sight, *, clears_all: bool
) -> Doubt | None:
    """`strikes` are the latest of one streak, and `events` the agent's. `clears_all` is about the reset's steps."""
    last = strikes[-1]
    counted = same_prompt_as_last(strikes)
    doubts: dict[Doubt, Callable[[], bool]] = {
        Doubt.SIDE_CALLS: lambda: last.subagent or _is_another_part_s(last, events),
        Doubt.ALLOWANCE: lambda: reset_cannot_help(last),
        Doubt.CURING: lambda: len(counted) < needed and _is_being_cured(strikes[-needed:]),
        Doubt.OTHER_PROMPTS: lambda: len(counted) < needed,
        Doubt.ONE_ROUND: lambda: _is_one_round(strikes),
        Doubt.UNSEEN_REASONING: lambda: sum(not one.reasoning_is_inferred for one in counted) < needed,
        Doubt.RECOVERED: lambda: sight.failures_since_recovery in range(needed),
        Doubt.ANNOUNCED_CURE: lambda: len(strikes) < _TRIES_AT_A_CURE and _announces_a_cure(strikes, sight),
        Doubt.UNORDERED: lambda: len(counted) - sight.old_failures < needed,
        Doubt.OTHERS_WORK: lambda: (
            clears_all and (_others_work(counted, events) or _other_parties_work(counted, events))
        ),
        Doubt.BUFFERED: lambda: sight.may_be_buffered,
        Doubt.UNSEEN_SUCCESS: lambda: not sight.shows_success and not _is_unbroken(counted[-needed:], sight),
    }
    return next((doubt for doubt, holds in doubts.items() if holds()), None)


def same_prompt_as_last(strikes: Sequence[Event]) -> list[Event]:
    """Those that may be earlier tries of the last one's conversation, oldest first, and the last itself."""
    chain = [strikes[-1]]
    for earlier in reversed(strikes[:-1]):
        if _may_have_grown_into(earlier, chain[-1]):
            chain.append(earlier)
    return chain[::-1]


def _may_have_grown_into(earlier: Event, later: Event) -> bool:
    before, after = earlier.prompt_tokens, later.prompt_tokens
    if _name_several_models([earlier, later]) or _was_given_more_room(earlier, later):
        return False
    if earlier.session != later.session and None not in (earlier.session, later.session):
        # Each run of a process may have an id of its own. Only the size can show that they share a history.
        return bool(before and after and before <= after <= before * _SAME_HISTORY_SHARE)
    if each_has_its_own(subjects_of(earlier), subjects_of(later)):
        return False
    if later.kind is not Kind.CONTEXT_OVERFLOW:
        return True
    if not (before and after):
        return later.proof is Proof.OBSERVED or _is_same_statement(earlier, later)
    # The text of a wake that failed may be taken back, so the size can fall a little.
    return before <= after + max(_WAKE_TOKENS, after * _WAKE_SHARE) and after <= max(
        before * _GROWTH_SHARE, before + _GROWTH_TOKENS
    )


def _name_several_models(calls: Sequence[Event]) -> bool:
    return len({*map(model_of, calls)} - {None}) > 1


def _was_given_more_room(earlier: Event, later: Event) -> bool:
    """A reply that spends its whole limit shows what the limit was."""
    have_spent_it = earlier.kind is later.kind is Kind.REASONING_EXHAUSTED
    return have_spent_it and (later.output_tokens or 0) > _MORE_ROOM_SHARE * (earlier.output_tokens or inf)


def _is_same_statement(first: Event, second: Event) -> bool:
    """A real loop repeats itself, where a list of errors does not."""
    ours, theirs = (
        [_NOT_WORDS.sub(" ", one.text[:300]).split() for one in call.evidence] for call in (first, second)
    )
    pairs = (SequenceMatcher(None, one, other, autojunk=False) for one in ours for other in theirs)
    return not (ours and theirs) or any(pair.ratio() >= _ALIKE_RATIO for pair in pairs)


def _is_another_part_s(failure: Event, events: Sequence[Event]) -> bool:
    """Its prompt is nowhere near the good calls' size, and it has another window or another tag than they do."""
    good = next((one for one in reversed(events) if one.kind in PRODUCTIVE and not one.subagent), None)
    if good is None or not good.prompt_tokens:
        return False
    is_far_smaller = 0 < 2 * (failure.prompt_tokens or 0) < good.prompt_tokens
    if failure.window and is_far_smaller and failure.session == good.session:
        return not failure.output_allowance  # a smaller model's, such as one for embeddings
    if 2 * good.prompt_tokens > (failure.prompt_tokens or 0):
        return False
    ours, theirs = (
        {found[1] for one in call.evidence if (found := _TAG.match(one.text))} - _LEVELS
        for call in (good, failure)
    )
    return each_has_its_own(ours, theirs)


def _is_being_cured(strikes: Sequence[Event]) -> bool:
    sizes = [one.prompt_tokens for one in strikes if one.prompt_tokens]
    is_falling = len(sizes) > 1 and sizes == sorted(sizes, reverse=True) and sizes[0] > sizes[-1]
    has_more_room = _was_given_more_room(strikes[0], strikes[-1])
    return is_falling or has_more_room or _name_several_models(strikes)


def _announces_a_cure(strikes: Sequence[Event], sight: Sight) -> bool:
    """Going by its log. A trim after which the prompt was no smaller has been seen to fail."""
    if sight.is_falling_back:
        return True
    if (since := sight.failures_since_trim) is None:
        return False
    before, after = strikes[-1 - since :][0].prompt_tokens, strikes[-1].prompt_tokens
    return not (since and before and after and after >= before)


def _is_one_round(strikes: Sequence[Event]) -> bool:
    tries = [next(filter(None, (_TRY.search(one.text) for one in call.evidence)), None) for call in strikes]
    numbers = [int(found[1]) for found in tries if found]
    is_numbered = len(numbers) >= max(len(strikes) - 1, 2)  # the first or the last may go without
    return is_numbered and numbers[0] <= 2 and all(earlier < later for earlier, later in pairwise(numbers))


def _others_work(strikes: Sequence[Event], events: Sequence[Event]) -> bool:
    """An id that is not known to be a chat's may be that of an earlier run, so it must have worked since."""
    first, own = strikes[0], {one.session for one in strikes}
    has_begun, working, calls = False, set[str | None](), Counter[str | None]()
    for event in events:
        has_begun = has_begun or bool(set(event.evidence[:1]) & set(first.evidence))
        if event.subagent or event.is_guess or None in own:
            continue
        if event.kind is Kind.CONTEXT_RESET:
            working = set() if event.by_turnwatch else working - {event.session}
        elif event.kind in PRODUCTIVE and event.session not in (None, *own):
            calls[event.session] += 1
            is_recent = event.is_separate and (first.time or 0) - (event.time or 0) < _STILL_WORKING_S
            # A single call of another sort, such as for a title, has left no conversation to lose.
            if (has_begun or is_recent) and (event.setup == first.setup or calls[event.session] > 1):
                working.add(event.session)
    return bool(working)


def _other_parties_work(strikes: Sequence[Event], events: Sequence[Event]) -> bool:
    """For chats and people that are only named. One whose prompt was nearly as large shares the history."""
    own, since = parties_of(strikes[-1]), (strikes[0].time or inf) - _STILL_WORKING_S
    recent = takewhile(lambda one: (one.time or 0) >= since and not one.by_turnwatch, reversed(events))
    good = (one for one in recent if one.kind in PRODUCTIVE and not (one.subagent or one.is_guess))
    smaller = (one for one in good if 2 * (one.prompt_tokens or 0) < (strikes[0].prompt_tokens or inf))
    return bool(own) and any(each_has_its_own(own, parties_of(one)) for one in smaller)


def _is_unbroken(strikes: Sequence[Event], sight: Sight) -> bool:
    times = [one.time for one in strikes if one.time is not None]
    are_close = all(later - earlier < _SAME_WAKES_S for earlier, later in pairwise(times))
    return are_close and (sight.failures_since_work is None or sight.failures_since_work >= len(strikes))
