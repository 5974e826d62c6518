"""What changes in the merge where the guard or the recorder has seen the calls themselves."""

from bisect import bisect_left
from collections.abc import Sequence
from math import inf

from msgspec import structs

from collectors.correlate.node import Node
from collectors.model.events import PRODUCTIVE, Kind, Proof
from collectors.model.observation import Observation, Timing

_BEFORE_S = 2.0  # a log's stamp may be in whole seconds
_AFTER_S = 120.0  # a harness may tell of a call once its tools have run
_NEAR_CALLS = 16


def with_boundary(call: Observation) -> list[Observation]:
    """The call, after the reset or the compaction that its request shows."""
    if (boundary := call.follows) is None:
        return [call]
    before = Observation(
        serial=-call.serial - 1,
        evidence=call.evidence,
        time=boundary.since,
        timing=Timing.ZONED,
        time_is_floor=True,
        duration_s=max(start_of(call) - boundary.since, 0),
        session=boundary.conversation,
        is_separate=True,
        reported_kind=boundary.kind,
        proof=Proof.GUESSED if boundary.is_guess else Proof.OBSERVED,
        on_wire=True,
    )
    return [before, structs.replace(call, follows=None)]


def with_one_naming(observations: list[Observation], since: float, *, by_harness: bool) -> list[Observation]:
    """The wire and an agent have different names for one conversation. Only a known harness's are of use."""

    def named(one: Observation) -> Observation:
        is_dropped = one.on_wire if by_harness else not one.on_wire and (one.time or inf) >= since - _BEFORE_S
        return structs.replace(one, session=None, is_separate=False) if is_dropped and one.session else one

    return list(map(named, observations))


def start_of(call: Observation) -> float:
    return (call.time or 0) - (0 if call.time_is_floor else call.duration_s or 0)


def drop_retold(nodes: Sequence[Node], calling_since: float | None) -> None:
    """A call in the agent's own files that has found no partner may be one more account of an observed one.

    A failure with only good calls around it is kept: it may be that of a child that the tap cannot enter.
    """
    seen = [node for node in nodes if node.observation.on_wire and node.observation.is_call]
    seen.sort(key=lambda node: node.time or 0)
    ends = [node.time or 0 for node in seen]
    last_seen: Node | None = None
    for node in nodes:
        call = node.observation
        if call.on_wire or not call.is_call:
            last_seen = node if call.on_wire else last_seen
        elif node.time is None:
            node.kind = node.kind if last_seen is None else Kind.CONTEXT_SAMPLE
        else:
            at = bisect_left(ends, node.time)
            near = seen[max(at - _NEAR_CALLS, 0) : at + _NEAR_CALLS]
            is_under_way = calling_since is not None and node.time >= calling_since - _BEFORE_S
            if is_under_way or any(_may_be_about(node, one) for one in near):
                node.kind = Kind.CONTEXT_SAMPLE
        if node.kind is Kind.CONTEXT_SAMPLE and call.is_call:
            node.observation = structs.replace(call, prompt=None, gauge=None, session=None)


def _may_be_about(told: Node, seen: Node) -> bool:
    is_during = start_of(seen.observation) - _BEFORE_S <= (told.time or 0) <= (seen.time or 0) + _AFTER_S
    is_failure = told.kind not in PRODUCTIVE and told.kind is not Kind.UNKNOWN
    return is_during and not (is_failure and seen.kind is Kind.OK)
