"""What the breaker would have done over an agent's past."""

from collections.abc import Sequence
from functools import partial

from breaker.settings import BreakerSettings
from collectors.harnesses.registry import new_state
from collectors.health.state import RuntimeInfo
from collectors.model.events import CALLS, Event, Kind
from collectors.model.phrases import clock, counted
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from turnwatch.replay.simulation import BreakerSimulation

_NAMED = 5


def rehearse(spec: AgentSpec, settings: BreakerSettings, events: Sequence[Event], now: float) -> list[str]:
    state, simulation = new_state(spec), BreakerSimulation(settings)
    view_at = partial(state.view, spec.name, RuntimeInfo(window=spec.context_window))
    events = [event for event in events if event.kind is not Kind.CONTEXT_SAMPLE and not event.is_guess]
    trips, at = [], 0.0
    for event, following in zip(events, [*events[1:], None], strict=False):
        state.extend([event])
        at = max(at, event.time or 0)
        if simulation.hear(event, at, (following, following.time or at) if following else None, view_at):
            trips.append(event)
    calls = [event for event in events if event.kind in CALLS]
    if not calls:
        return ["It has made no call yet, so there is nothing to rehearse on."]
    since = f" since {clock(calls[0].time, now)}" if calls[0].time else ""
    past = f"Over its {counted(len(calls), 'call')}{since}, this would"
    if not trips:
        return [f"{past} never have reset it."]
    times = {1: "once", 2: "twice"}.get(len(trips), counted(len(trips), "time"))
    where = f"; the last {_NAMED} were here" if len(trips) > _NAMED else ", here"
    return [f"{past} have reset it {times}{where}:", *(_place(event, now) for event in trips[-_NAMED:])]


def _place(event: Event, now: float) -> str:
    when = "" if event.time is None else f"{clock(event.time, now, seconds=True)}, "
    return f"{when}{event.kind.words}" + "".join(
        f", {one_line(one.short_where)}" for one in event.evidence[:1]
    )
