"""Read agents' recordings into tracks: for the command, and from the live screen."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from collectors.events import Event, Kind
from collectors.reading.rules import Rules
from collectors.snapshot import AgentView
from turnwatch.config.model import AgentConfig
from turnwatch.replay.track import Track
from turnwatch.roster import Roster
from turnwatch.survey import Progress, Survey, Warn, source_warnings, worth_showing

_READING_SHARE = 0.8  # of the wait; the rest is for the index


def recorded(
    roster: Roster, only: str | None, threshold: int | None, warn: Warn, progress: Progress
) -> list[Track]:
    with closing(_survey(roster, warn, progress)) as survey:
        read = [survey.events_of(agent) for agent in survey.agents(only)]
    results = [result for _, result in read]
    for warning in source_warnings(results, roster):
        warn(warning)
    shown = {result.view.name for result in worth_showing(results, roster)}
    return [
        _track(_with_threshold(result.agent, threshold), events, result.view, progress, roster.config.rules)
        for events, result in read
        if events and result.view.name in shown
    ]


def watched(
    roster: Roster,
    agents: Sequence[AgentConfig],
    view_of: Callable[[str], AgentView],
    warn: Warn,
    progress: Progress,
) -> Iterator[Track]:
    """One at a time, so that the first can be shown while the others are read."""
    with closing(_survey(roster, warn, progress)) as survey:
        for agent in agents:
            events, _ = survey.events_of(agent)
            view = view_of(agent.spec.name)
            yield _track(agent, as_seen(events, view), view, progress, roster.config.rules)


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
        if event.kind is Kind.READING or (at is None and not taken and live.events_before):
            merged.append(event)
        elif at is not None and at >= taken:
            merged += live.events[taken : at + 1]
            taken = at + 1
    return merged + list(live.events[taken:])


def _survey(roster: Roster, warn: Warn, progress: Progress) -> Survey:
    return Survey(roster, warn, lambda name, share: progress(name, share * _READING_SHARE))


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
