"""Merge one buffer into the others: pair off what both saw, then find a place for the rest."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, compress, count
from math import inf
from operator import attrgetter

from collectors.correlate.clock_skew import zone_gap
from collectors.correlate.likeness import agreement, in_different_turns, may_be_same
from collectors.correlate.node import Node
from collectors.correlate.order import Base, place
from collectors.model.events import OK, Kind, ResetCause
from collectors.model.observation import Observation, Timing

_TOGETHER_S = 2.0  # two records of one call are written this close together
_SAME_RESET_S = 30.0
_LONGEST_CALL_S = 900.0
_CANDIDATES = 24
_RIVALS = 4
_MARKS = ("call_id", "link", "prompt", "turn")


def merge(base: list[Node], buffer: list[Node]) -> list[Node]:
    if not base or not buffer:
        return base or buffer
    index = _Index(base, buffer)
    partners = _pair(index, buffer)
    merged = list(base)
    inserts: defaultdict[int, list[Node]] = defaultdict(list)
    # The next pair bounds each unpaired observation from above, as the last one does from below.
    ceilings = _ceilings(partners, len(base))
    floor = 0
    for position, (node, partner) in enumerate(zip(buffer, partners, strict=True)):
        if partner is None:
            floor = place(
                index.base, node, floor, max(floor, ceilings[position]), buffer[position : position + 12]
            )
            inserts[floor].append(node)
        else:
            merged[partner] = base[partner].joined(node)
            floor = max(floor, partner + 1)
    for at in sorted(inserts, reverse=True):
        merged[at:at] = inserts[at]
    return merged


class _Index:
    def __init__(self, nodes: list[Node], buffer: list[Node]) -> None:
        """Only what the buffer will ask for is indexed: it is often a few errors beside thousands of calls."""
        self.nodes = nodes
        self.by_key: defaultdict[object, list[int]] = defaultdict(list)
        for is_ok in {_is_ok(node) for node in buffer}:
            fits = (is_ok is None or _is_ok(node) in (None, is_ok) for node in nodes)
            self.by_key[is_ok] = list(compress(count(), fits))
        observations = [node.observation for node in nodes]
        for name in _MARKS:
            mark_of = attrgetter(name)
            if wanted := {mark_of(node.observation) for node in buffer} - {None}:
                for at in compress(count(), map(wanted.__contains__, map(mark_of, observations))):
                    self.by_key[name, mark_of(observations[at])].append(at)
        self.base = Base(nodes)
        self.times = self.base.times

    def candidates(self, node: Node, start: int) -> Iterable[int]:
        found: set[int] = set()
        if node.time is not None and self.times[-1] > -inf:
            near = bisect_left(self.times, node.time - _TOGETHER_S - 1)
            first = max(near - 1, min(start, bisect_right(self.times, node.time + _TOGETHER_S) - _CANDIDATES))
            found.update(range(max(first, 0), bisect_right(self.times, node.time + _TOGETHER_S + 1))[:99])
            if not self.has_untimed_before(near):
                start = max(start, bisect_left(self.times, node.time - _LONGEST_CALL_S) - 1)
        for key in _keys(node):
            if places := self.by_key.get(key):
                at = bisect_left(places, start)
                found.update(places[at : at + _CANDIDATES])
        return sorted(found)

    def has_untimed_before(self, at: int) -> bool:
        return at > 0 and self.times[at - 1] == -inf


def _is_ok(node: Node) -> bool | None:
    """None where a 200 is all that is known, so that it may have gone either way."""
    return None if node.observation.status_only and node.kind is OK else node.kind is OK


def _keys(node: Node) -> list[object]:
    """What a partner may be looked up by."""
    marks = ((name, getattr(node.observation, name)) for name in _MARKS)
    return [_is_ok(node), *(mark for mark in marks if mark[1] or mark == ("turn", 0))]


def _pair(index: _Index, buffer: list[Node]) -> list[int | None]:
    """Pairs that share an id or a prompt size first, so that a vague one cannot take a sure one's partner."""
    partners: list[int | None] = [None] * len(buffer)
    taken: set[int] = set()
    for only_sure in (True, False):
        start, ceilings = 0, _ceilings(partners, len(index.nodes))
        for position, node in enumerate(buffer):
            if partners[position] is None and node.kind is not Kind.CONTEXT_SAMPLE:
                free = [
                    at
                    for at in index.candidates(node, start)
                    if at not in taken
                    and (not only_sure or _share_a_mark(index.nodes[at].observation, node.observation))
                    # With no time to go by, a pair must not cross the pairs around it.
                    and (start <= at < ceilings[position] or None not in (node.time, index.nodes[at].time))
                ]
                if node.observation.status_only and position + 1 < len(buffer):
                    free = [at for at in free if _may_answer(index.nodes[at], buffer[position + 1])]
                partners[position] = _best_partner(index.nodes, free, buffer, position)
            if (partner := partners[position]) is not None:
                taken.add(partner)
                start = max(start, partner + 1)
    return partners


def _may_answer(outcome: Node, following: Node) -> bool:
    """An outcome that comes well after the next call's status is that call's."""
    return outcome.time is None or following.time is None or outcome.time <= following.time + _TOGETHER_S


def _is_anothers(other: Node, buffer: list[Node], position: int) -> bool:
    """Where two sources would have to disagree about a call, a later record that is nearer has the first right."""
    node = buffer[position]
    if other.kind is node.kind or node.observation.status_only or other.time is None or node.time is None:
        return False
    return any(
        later.time is not None
        and abs(later.time - other.time) + 1 < abs(node.time - other.time)
        and _score(other, later) > 0
        for later in buffer[position + 1 : position + _RIVALS]
    )


def _ceilings(partners: list[int | None], end: int) -> list[int]:
    return list(accumulate(reversed([end if at is None else at for at in partners]), min))[::-1]


def _share_a_mark(first: Observation, second: Observation) -> bool:
    return bool(
        (first.prompt and first.prompt == second.prompt)
        or (first.call_id and first.call_id == second.call_id)
        or (first.link and first.link == second.link)
    )


def _best_partner(base: list[Node], places: list[int], buffer: list[Node], position: int) -> int | None:
    best, best_score = None, 0.0
    for at in places:
        score = _score(base[at], buffer[position])
        if score > best_score and not _is_anothers(base[at], buffer, position):
            best, best_score = at, score
    return best


def _score(ours: Node, theirs: Node) -> float:
    """0 if they are two events; otherwise, the higher the surer that they are one."""
    first, second = ours.observation, theirs.observation
    apart = None if ours.time is None or theirs.time is None else abs(ours.time - theirs.time)
    same_id = first.call_id is not None and first.call_id == second.call_id
    same_id = same_id or (first.link is not None and first.link == second.link)
    tokens = agreement(first, second)
    if tokens is None and not same_id:
        return 0
    tokens = tokens or 0
    if (tokens < 3 and in_different_turns(first, second) and not same_id) or not may_be_same(
        first, ours.kind, second, theirs.kind, apart_s=apart
    ):
        return 0
    same_turn = first.turn is not None and first.turn == second.turn
    if apart is None:
        # One was there at the start and the other has only just been written.
        if Timing.ARRIVAL in (first.timing, second.timing) and not (same_id or same_turn or tokens >= 3):
            return 0
        together = False
    else:
        together = apart <= _TOGETHER_S + max(first.resolution_s, second.resolution_s)
        if ours.kind is Kind.CONTEXT_RESET and not _may_be_same_reset(ours, theirs):
            return 0
        if not (together or same_id or _may_be_apart(ours, theirs, apart, tokens, same_turn=same_turn)):
            return 0
    is_alike = ours.kind is theirs.kind and not (first.status_only or second.status_only)
    nearness = 0 if together or apart is None else 0.5 / (1 + apart)
    return 1 + 16 * same_id + 2 * tokens + 2 * same_turn + 2 * together + is_alike + nearness


def _may_be_apart(ours: Node, theirs: Node, apart_s: float, tokens: int, *, same_turn: bool) -> bool:
    first, second = ours.observation, theirs.observation
    if ours.kind in (Kind.CONTEXT_RESET, Kind.COMPACTION) and first.on_wire != second.on_wire:
        return _is_before_next_request(*((ours, theirs) if first.on_wire else (theirs, ours)))
    if ours.kind is Kind.CONTEXT_RESET:
        return apart_s <= _SAME_RESET_S or same_turn
    if tokens >= 3 and zone_gap(apart_s, within_s=5) is not None:
        return True  # a time zone apart
    if apart_s > _LONGEST_CALL_S:
        return False
    if Timing.ARRIVAL in (first.timing, second.timing) and same_turn:
        return True
    earlier = first if (ours.time or 0) < (theirs.time or 0) else second
    says_only_ok = any(one.reported_kind is Kind.OK and not one.has_facts for one in (first, second))
    return (
        tokens >= 2
        or (
            earlier.status_only
            and (earlier.status or 0) < 400
            and not (first.status_only and second.status_only)
        )
        or (earlier.time_is_floor and first.has_ending == second.has_ending)
        or (says_only_ok and (same_turn or apart_s < 60))
    )


def _is_before_next_request(seen: Node, told: Node) -> bool:
    """The wire shows only that it happened between two calls, and gives the pause as its duration."""
    return 0 <= (told.time or 0) - (seen.time or 0) <= (seen.observation.duration_s or 0) + _TOGETHER_S


def _may_be_same_reset(ours: Node, theirs: Node) -> bool:
    """A harness may remark on a reset of ours afterwards; a reset of its own just before is another one."""
    if ours.observation.on_wire or theirs.observation.on_wire:
        return True
    for own, other in ((ours, theirs), (theirs, ours)):
        if own.observation.by_turnwatch:
            after = (other.time or 0) + other.observation.resolution_s >= (own.time or 0)
            # A preset sends the harness its own command, which is in the transcript before our reset ends.
            is_commanded = other.observation.cause is ResetCause.REQUESTED and bool(other.observation.call_id)
            return is_commanded or (after and other.observation.cause in (None, ResetCause.REQUESTED))
    return True
