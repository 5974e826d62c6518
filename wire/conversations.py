"""Which conversation a request belongs to, whether it is a side call, and whether a reset came before it.

With no id, a reset looks the same as a new user. So none is claimed for an agent that has been seen to hold
several chats at once, and one that nothing leads up to is only a guess.
"""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

from msgspec import Struct

from collectors.model.events import PRODUCTIVE, Kind
from collectors.model.observation import Boundary
from wire.marks import Fingerprint, Hasher, Link, Marks
from wire.prompt import Prompt
from wire.tally import Tally

# The taps have the same list. These are the only headers that they copy, and only their hashes are kept.
CONVERSATION_HEADERS = ("x-claude-code-session-id", "session_id", "session-id")
SUBAGENT_HEADERS = ("x-claude-code-agent-id", "x-openai-subagent")
_REMEMBERED = 256
_SEVERAL_CHATS_S = 7 * 86_400.0
_AT_WORK_S = 86_400.0
_SHRUNK_SHARE = 0.6
_LONG_PARTS = 6
_PREAMBLE_PARTS = 4  # notes or examples that open every history
_SUMMARY_CHARS = 40


class Placement(Struct, frozen=True, omit_defaults=True):
    conversation: str
    setup: str  # alike for requests with the same tools and the same start of the system prompt
    marks: Marks
    is_side: bool = False
    is_aside: bool = False  # about the conversation, and no step in it: a summary, say
    follows: Boundary | None = None
    answered: str | None = None  # a hash of the tool calls and results that the history ends in


class Outcome(Struct, frozen=True):
    kind: Kind
    ended_at: float
    awaits_tool: bool
    reply: str | None  # a hash of its opening
    reply_id: str | None  # likewise


@dataclass(slots=True)
class _Conversation:
    id: str
    setup: str
    marks: Marks
    is_side: bool
    is_of_this_run: bool = True
    good_marks: Marks | None = None  # of its last good call, to which a harness may roll back
    aside_marks: Marks | None = None
    last_good: Outcome | None = None
    failures: int = 0
    has_overflowed: bool = False
    seen_at: float = 0.0


class Conversations:
    def __init__(self, key: bytes) -> None:
        self._hasher = Hasher(key)
        self._known: dict[str, _Conversation] = {}  # the latest last
        self._interleaved_at: dict[str, float] = {}  # by setup
        self._last_ended_at = 0.0
        self._last_opening = ""  # of the latest reply; it may be a summary, which the next request then holds

    def place(self, prompt: Prompt, headers: Mapping[str, str], now: float) -> Placement:
        hasher, request = self._hasher, Fingerprint(prompt, self._hasher)
        setup = hasher.of(request.marks.system_opening, *sorted(prompt.tool_names))
        answered = hasher.of(*(part.text for part in parts)) if (parts := prompt.answered()) else None
        given = prompt.conversation or next(filter(None, map(headers.get, CONVERSATION_HEADERS)), "")
        subagent = next(filter(None, map(headers.get, SUBAGENT_HEADERS)), "")
        name = hasher.of(given, subagent) if given else None
        earlier = self._known.get(name) if name else self._continued_by(request, prompt)
        if earlier is None:
            is_side = bool(subagent) or (name is None and self._is_outranked(request.marks, setup, now))
            follows = None if is_side or name else self._before_new(request, prompt, setup, now)
            name, is_aside = name or secrets.token_hex(5), False
        else:
            name, is_aside = earlier.id, _is_aside(request.marks, earlier)
            # A subagent goes on with its tools' results alone. More from the user makes it a conversation.
            has_grown = request.marks.user_parts > earlier.marks.user_parts
            is_side = bool(subagent) or is_aside or (earlier.is_side and not has_grown)
            is_whole = not (is_side or prompt.earlier_reply or prompt.conversation)
            follows = self._within(request, earlier) if is_whole else None
        placement = Placement(name, setup, request.marks, is_side, is_aside, follows, answered)
        self.begin(placement, now)
        return placement

    def begin(self, placement: Placement, now: float, *, is_of_this_run: bool = True) -> None:
        known = self._known.get(placement.conversation)
        if known is not None and placement.is_aside:
            known.aside_marks = placement.marks
            return
        if known is not None and not placement.is_side and self._latest(placement.setup) not in (known, None):
            self._interleaved_at[placement.setup] = now
        one = known or _Conversation(
            placement.conversation, placement.setup, placement.marks, placement.is_side
        )
        one.setup, one.marks, one.is_side = placement.setup, placement.marks, placement.is_side
        one.aside_marks, one.seen_at, one.is_of_this_run = None, now, is_of_this_run
        self._known.pop(one.id, None)
        self._known[one.id] = one
        if len(self._known) > _REMEMBERED:
            del self._known[min(self._known.values(), key=lambda old: (_has_history(old), old.seen_at)).id]

    def outcome_of(self, kind: Kind, tally: Tally, ended_at: float) -> Outcome:
        self._last_opening = tally.opening.strip() or self._last_opening
        reply_id = self._hasher.of(tally.response_id) if tally.response_id else None
        return Outcome(kind, ended_at, bool(tally.tool_calls), self._hasher.of_reply(tally.opening), reply_id)

    def hash_of(self, text: str) -> str:
        return self._hasher.of(text)

    def end(self, placement: Placement, outcome: Outcome) -> None:
        self._last_ended_at = max(self._last_ended_at, outcome.ended_at)
        if (one := self._known.get(placement.conversation)) is None or placement.is_aside:
            return
        if outcome.kind in PRODUCTIVE:
            one.good_marks, one.last_good, one.failures, one.has_overflowed = (
                placement.marks,
                outcome,
                0,
                False,
            )
        else:
            one.failures += 1
            one.has_overflowed |= outcome.kind is Kind.CONTEXT_OVERFLOW

    def _continued_by(self, request: Fingerprint, prompt: Prompt) -> _Conversation | None:
        candidates = [one for one in reversed(self._known.values()) if one.marks.user == request.marks.user]
        if prompt.earlier_reply:
            wanted = self._hasher.of(prompt.earlier_reply)
            return next(
                (one for one in candidates if one.last_good and one.last_good.reply_id == wanted), None
            )
        best = max(candidates, key=lambda one: _rank(request, one), default=None)
        if best is not None and _rank(request, best)[0] is not Link.NONE:
            return best
        last = next((one for one in candidates if not one.is_side), None)
        return (
            last if last and last.failures and _is_same_but_for_numbers(request.marks, last.marks) else None
        )

    def _latest(self, setup: str) -> _Conversation | None:
        return next(
            (one for one in reversed(self._known.values()) if one.setup == setup and not one.is_side), None
        )

    def _is_outranked(self, marks: Marks, setup: str, now: float) -> bool:
        """Whether it is a task of one turn, beside a conversation of another sort that is the agent's own."""
        at_work = [
            one
            for one in self._known.values()
            if one.is_of_this_run and not one.is_side and now - one.seen_at < _AT_WORK_S
        ]
        if marks.turns > 1 or any(one.setup == setup and _has_history(one) for one in at_work):
            return False
        return any(
            _has_history(one) or _awaits_tool(one) or (one.marks.has_tools and not marks.has_tools)
            for one in at_work
            if one.setup != setup
        )

    def _within(self, request: Fingerprint, earlier: _Conversation) -> Boundary | None:
        if not _has_shrunk(request.marks, earlier.marks):
            return None
        is_afresh = not request.has_replies and request.marks.first_shape == earlier.marks.first_shape
        return Boundary(Kind.CONTEXT_RESET if is_afresh else Kind.COMPACTION, earlier.id, self._last_ended_at)

    def _before_new(self, request: Fingerprint, prompt: Prompt, setup: str, now: float) -> Boundary | None:
        last, marks = self._latest(setup), request.marks
        has_several_chats = now - self._interleaved_at.get(setup, -inf) < _SEVERAL_CHATS_S
        if (
            last is None
            or has_several_chats
            or last.marks.user != marks.user
            or marks.parts >= last.marks.parts
        ):
            return None
        old, since = last.marks, self._last_ended_at or now
        if _has_shrunk(marks, old) and self._holds_last_reply(prompt):
            return Boundary(Kind.COMPACTION, last.id, since)
        if request.has_replies and not (marks.first == old.first and marks.parts <= _PREAMBLE_PARTS):
            return (
                Boundary(Kind.COMPACTION, last.id, since, is_guess=True) if _has_shrunk(marks, old) else None
            )
        was_failing = last.failures > 1 or (last.has_overflowed and last.last_good is not None)
        if not (was_failing or _has_history(last)):
            return None  # each of its tasks begins afresh
        is_same_wake = marks.turn_shape == old.turn_shape == old.first_shape
        is_sure = was_failing or is_same_wake or not last.is_of_this_run
        return Boundary(Kind.CONTEXT_RESET, last.id, since, is_guess=not is_sure)

    def _holds_last_reply(self, prompt: Prompt) -> bool:
        texts = [prompt.system, *(part.text for part in prompt.history[:_PREAMBLE_PARTS])]
        return len(self._last_opening) >= _SUMMARY_CHARS and any(self._last_opening in one for one in texts)


def _rank(request: Fingerprint, one: _Conversation) -> tuple[Link, int]:
    link = request.link_to(one.marks, has_failed=one.failures > 0)
    if link is Link.NONE and one.good_marks not in (None, one.marks):
        link = min(request.link_to(one.good_marks or one.marks, has_failed=False), Link.REWORDED)
        link = link if request.has_replies else Link.NONE
    is_quoted = one.last_good is not None and one.last_good.reply in request.replies
    if is_quoted and link is Link.NONE and request.marks.parts <= one.marks.parts + 2 * _PREAMBLE_PARTS:
        link = Link.QUOTES
    return link, one.marks.parts if link is Link.EXTENDS else 0


def _is_aside(marks: Marks, earlier: _Conversation) -> bool:
    """The history with no tools, or under quite another system prompt. If that lasts, the agent has changed."""
    old, aside = earlier.marks, earlier.aside_marks
    if aside is not None and marks.turns > aside.turns:
        return False
    sizes = sorted((marks.system_size, old.system_size))
    has_other_system = marks.system_opening != old.system_opening and 2 * sizes[0] < sizes[1]
    return has_other_system or (old.has_tools and not marks.has_tools)


def _is_same_but_for_numbers(marks: Marks, old: Marks) -> bool:
    return marks.parts == old.parts == 1 and marks.first_shape == old.first_shape


def _has_shrunk(marks: Marks, old: Marks) -> bool:
    return old.parts >= _LONG_PARTS and marks.parts < old.parts * _SHRUNK_SHARE and marks.size < old.size


def _has_history(one: _Conversation) -> bool:
    return one.marks.turns > 1


def _awaits_tool(one: _Conversation) -> bool:
    return one.last_good is not None and one.last_good.awaits_tool and one.good_marks is one.marks
