"""Read agents' recordings into tracks: for the command, and from the live screen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from collectors.model.events import Event, Kind
from collectors.model.views import AgentView
from collectors.profiles.rules import Rules
from turnwatch.batch import BatchReader, Progress, Warn, source_warnings, worth_showing
from turnwatch.config.model import AgentConfig
from turnwatch.registry import AgentRegistry
from turnwatch.replay.track import Track

_READING_SHARE = 0.8  # of the wait; the rest is for the index


def recorded(
    registry: AgentRegistry, only: str | None, threshold: int | None, warn: Warn, progress: Progress
) -> list[Track]:
    with closing(_survey(registry, warn, progress)) as reader:
        read = [reader.events_of(agent) for agent in reader.agents(only)]
    results = [result for _, result in read]
    for warning in source_warnings(results, registry):
        warn(warning)
    shown = {result.view.name for result in worth_showing(results, registry)}
    return [
        _track(_with_threshold(result.agent, threshold), events, result.view, progress, registry.config.rules)
        for events, result in read
        if events and result.view.name in shown
    ]


def watched(
    registry: AgentRegistry,
    agents: Sequence[AgentConfig],
    view_of: Callable[[str], AgentView],
    warn: Warn,
    progress: Progress,
) -> Iterator[Track]:
    """One at a time, so that the first can be shown while the others are read."""
    with closing(_survey(registry, warn, progress)) as reader:
        for agent in agents:
            events, _ = reader.events_of(agent)
            view = view_of(agent.spec.name)
            yield _track(agent, as_seen(events, view), view, progress, registry.config.rules)


def as_seen(read: Sequence[Event], live: AgentView) -> list[Event]:
    """The live view has times of arrival, and events whose lines have gone since, so its events prevail.

    The files add the readings between them, and whatever came before the oldest that it still lists.
    """
    if live.reading is not None:  # it has not caught up with the files
        return list(read)
    indexes = {
        (one.line, one.row, one.text): at for at, event in enumerate(live.events) for one in event.evidence
    }
    merged: list[Event] = []
    taken = 0
    for event in read:
        known = (indexes.get((one.line, one.row, one.text)) for one in event.evidence)
        at = next((at for at in known if at is not None), None)
        if event.kind is Kind.CONTEXT_SAMPLE or (at is None and not taken and live.events_before):
            merged.append(event)
        elif at is not None and at >= taken:
            merged += live.events[taken : at + 1]
            taken = at + 1
    return merged + list(live.events[taken:])


def _survey(registry: AgentRegistry, warn: Warn, progress: Progress) -> BatchReader:
    return BatchReader(registry, warn, lambda name, share: progress(name, share * _READING_SHARE))


def _track(
    agent: AgentConfig, events: Sequence[Event], view: AgentView, progress: Progress, rules: Rules
) -> Track:
    tell = partial(progress, agent.spec.name)
    track = Track(
        agent, events, view, lambda share: tell(_READING_SHARE + share * (1 - _READING_SHARE)), rules
    )
    tell(1.0)
    return track


def _with_threshold(agent: AgentConfig, threshold: int | None) -> AgentConfig:
    return agent if threshold is None else replace(agent, breaker=replace(agent.breaker, threshold=threshold))
