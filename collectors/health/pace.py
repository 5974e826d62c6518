"""How hard an agent has worked in the last hour."""

from collections.abc import Sequence
from statistics import median

from msgspec import Struct

from collectors.model.events import CALLS, Event

HOUR_S = 3600.0
_STEPS = 6


class Trended(Struct, frozen=True):
    value: float
    trend: tuple[float | None, ...]  # the same for each part of the hour, oldest first


class Pace(Struct, frozen=True):
    """A figure that the sources do not show is None."""

    calls: Trended | None = None
    tokens: Trended | None = None
    cached_share: float | None = None
    latency_s: Trended | None = None
    cost_usd: float | None = None


def pace_of(events: Sequence[Event], now: float, *, has_earlier: bool) -> Pace:
    """`has_earlier` says that the list has lost its oldest events, which may have been of this hour."""
    start = max(now - HOUR_S, events[0].time or 0) if has_earlier and events else now - HOUR_S
    span_s = max(now - start, 1.0)
    parts: list[list[Event]] = [[] for _ in range(_STEPS)]
    for event in events:
        if (
            event.time is not None
            and start <= event.time <= now + 60
            and event.kind in CALLS
            and not event.is_guess
        ):
            parts[min(int((event.time - start) / span_s * _STEPS), _STEPS - 1)].append(event)
    if not (calls := [call for part in parts for call in part]):
        return Pace()
    scale = HOUR_S / span_s
    spent = tuple(sum(map(_tokens, part)) for part in parts)
    prompts = sum(call.prompt_tokens or 0 for call in calls if call.cached_tokens is not None)
    latency = _latency(calls)
    return Pace(
        Trended(len(calls) * scale, tuple(map(len, parts))),
        Trended(sum(spent) * scale, spent) if any(spent) else None,
        min(sum(call.cached_tokens or 0 for call in calls) / prompts, 1.0) if prompts else None,
        None if latency is None else Trended(latency, tuple(map(_latency, parts))),
        sum(call.cost_usd or 0 for call in calls) * scale or None,
    )


def _tokens(call: Event) -> int:
    """A prompt that was turned away was not spent."""
    return (
        0
        if call.has_failed and call.output_tokens is None
        else (call.prompt_tokens or 0) + (call.output_tokens or 0)
    )


def _latency(calls: Sequence[Event]) -> float | None:
    durations = [call.duration_s for call in calls if call.duration_s is not None and not call.has_failed]
    return median(durations) if durations else None
