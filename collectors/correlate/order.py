"""Find a place among the merged events for one that only its own buffer saw.

Stamps may be missing, in whole seconds, or only the time of reading, and order decides streaks. So a
observation is placed by the pairs around it, then by time, by turn, by when its file was written, and last by
what makes sense.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import inf

from collectors.correlate.node import Node
from collectors.model.events import FAILED, PRODUCTIVE, Kind
from collectors.model.observation import Timing

_READ_LATE_S = 30.0


class Base:
    """The events that are merged already."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.has_turns = any(node.observation.turn is not None for node in nodes)
        # Never falling, so that it can be searched. What has no time came before anything that has one.
        times = [-inf if node.time is None else node.time for node in nodes]
        self.times = times if times == sorted(times) else list(accumulate(times, max))


def place(base: Base, node: Node, low: int, high: int, ahead: Sequence[Node]) -> int:
    """The index in the base before which an unpaired observation goes, from `low` to `high`."""
    observation, nodes = node.observation, base.nodes
    is_loose = observation.timing is Timing.ARRIVAL or (low < high and _is_read_time(nodes[high - 1]))
    if node.time is not None:
        low, high = _narrow_by_time(base, node, low, high, _READ_LATE_S if is_loose else 0.0)
    if observation.turn is not None and base.has_turns:
        low, high = _narrow_by_turn(base, observation.turn, low, high)
    if node.time is not None and is_loose:
        low, high = _narrow_by_time(base, node, low, high, 0.0)
    if low == high:
        return low
    if node.time is None:  # it was there at the start, so before whatever was read as it came
        high = next((at for at in range(low, high) if _is_read_time(nodes[at])), high)
    return _likeliest(nodes, node, low, _first_written_later(nodes, node, low, high), ahead)


def _first_written_later(nodes: list[Node], node: Node, low: int, high: int) -> int:
    if node.written is None:
        return high
    for at in range(low, high):
        other = nodes[at].written
        is_exact = at + 1 == len(nodes) or nodes[at + 1].written != other
        if other is not None and is_exact and other.at > node.written.at:
            return at
    return high


def _is_read_time(node: Node) -> bool:
    return node.observation.timing is Timing.ARRIVAL


def _narrow_by_time(base: Base, node: Node, low: int, high: int, slack_s: float) -> tuple[int, int]:
    assert node.time is not None
    times, nodes = base.times, base.nodes
    latest = node.time + node.observation.resolution_s + slack_s
    high = (
        bisect_left(times, latest, low, high)
        if node.observation.resolution_s
        else bisect_right(times, latest, low, high)
    )
    if high > low and times[high - 1] == -inf:
        return (high, high) if _is_read_time(node) and not slack_s else (low, high)
    earliest = node.time - slack_s
    at = bisect_left(times, earliest, low, high)
    # A stamp in whole seconds stands for the whole of that second.
    while at > low and times[at - 1] + nodes[at - 1].observation.resolution_s > earliest:
        at -= 1
    return at, high


def _narrow_by_turn(base: Base, turn: int, low: int, high: int) -> tuple[int, int]:
    nodes = base.nodes
    for at in range(low, high):
        other = nodes[at].observation.turn
        if other is not None and other < turn:
            low = at + 1
        elif other is not None and other > turn:
            return low, at
    return low, high


def _likeliest(nodes: list[Node], node: Node, low: int, high: int, ahead: Sequence[Node]) -> int:
    """Nothing on record orders it among these, so go by what tends to follow what."""
    shrinks = (Kind.CONTEXT_RESET, Kind.COMPACTION)
    leads_to_reset = next((one.kind for one in ahead if one.kind not in FAILED), None) in shrinks
    ends_run = node.kind in shrinks
    previous = next(
        (one.observation.prompt for one in nodes[max(low - 9, 0) : low][::-1] if one.observation.prompt), None
    )
    for at in range(low, high):
        other = nodes[at]
        prompt = other.observation.prompt if other.kind in PRODUCTIVE else None
        if leads_to_reset and prompt and previous and prompt < previous * 0.8:
            return at
        previous = prompt or previous
    for at in range(low, high):
        if node.kind in FAILED and nodes[at].kind in shrinks and not leads_to_reset:
            return at  # the failures are what the harness was answering
        if nodes[at].kind not in PRODUCTIVE:
            continue
        if ends_run and at > 0 and nodes[at - 1].kind in FAILED:
            return at
        if (
            node.kind in FAILED
            and node.observation.turn is not None
            and nodes[at].observation.turn == node.observation.turn
        ):
            return at  # a turn's failures come before its success
    return high
