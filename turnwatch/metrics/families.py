"""Every metric, and how it is read off an agent's snapshot. No text from a log gets in."""

from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec import structs

from breaker.settings import Mode
from breaker.views import AgentSnapshot, Phase
from collectors.model.events import IncidentKind, Kind
from collectors.model.views import SourceState, Status

MAX_SOURCES = 20

Sample = tuple[dict[str, str], float | None]  # one whose value is unknown is left out
Read = Callable[[AgentSnapshot], Iterable[Sample]]


class Family(NamedTuple):
    name: str
    help: str
    read: Read


def _single(value_of: Callable[[AgentSnapshot], float | None]) -> Read:
    return lambda agent: [({}, value_of(agent))]


def _one_of(label: str, states: Iterable[StrEnum], current: StrEnum) -> list[Sample]:
    return [({label: state.value}, state is current) for state in states]


def _events(agent: AgentSnapshot) -> Iterator[Sample]:
    """The zeros let `increase()` see the first event of a kind. They need files that were understood."""
    view = agent.view
    for kind in Kind:
        is_recorded = bool(view.counts) and kind is not Kind.CONTEXT_SAMPLE and kind not in view.hidden
        yield {"kind": kind.value}, view.counts.get(kind, 0 if is_recorded else None)


def _incidents(agent: AgentSnapshot) -> list[Sample]:
    kinds = [incident.kind for incident in agent.view.incidents if incident.open]
    return [({"kind": kind.value}, kinds.count(kind)) for kind in IncidentKind if kinds or agent.view.counts]


def _streaks(agent: AgentSnapshot) -> list[Sample]:
    streaks = structs.asdict(agent.view.streaks) if agent.view.counts else {}
    return [({"of": name}, length) for name, length in streaks.items()]


def _sources(agent: AgentSnapshot) -> Iterator[Sample]:
    troubled_first = sorted(
        agent.view.sources, key=lambda one: one.state in (SourceState.OK, SourceState.EMPTY)
    )
    for source in troubled_first[:MAX_SOURCES]:
        yield {"role": source.role, "path": source.path, "state": source.state.name.lower()}, 1


def _acts(agent: AgentSnapshot) -> bool:
    breaker = agent.breaker
    return breaker.mode is Mode.ARMED and breaker.hindrance is None and breaker.paused_until is None


def _is_online(agent: AgentSnapshot) -> bool | None:
    process = agent.view.process
    return process.state == "online" if process and process.live else None


READING = Family(
    "turnwatch_reading",
    "1 while the agent's past is being read; its other metrics are absent until then.",
    _single(lambda agent: agent.view.reading is not None),
)
FAMILIES = (
    Family(
        "turnwatch_events_total",
        "Calls, resets, compactions and exits, with those that were in the files at the start.",
        _events,
    ),
    Family(
        "turnwatch_status",
        "1 for the verdict's status.",
        lambda agent: _one_of("status", Status, agent.view.verdict.status),
    ),
    Family("turnwatch_incidents_open", "Incidents that have not ended.", _incidents),
    Family("turnwatch_streak", "Failures in a row; for exits, those in ten minutes.", _streaks),
    Family(
        "turnwatch_context_tokens",
        "The size of the latest prompt.",
        _single(lambda agent: agent.view.context.tokens),
    ),
    Family(
        "turnwatch_context_window_tokens",
        "The size of the model's window.",
        _single(lambda agent: agent.view.context.window),
    ),
    Family(
        "turnwatch_context_occupancy_ratio",
        "The share of the window that is in use.",
        _single(lambda agent: agent.view.context.share),
    ),
    Family(
        "turnwatch_context_estimated",
        "1 if the size is worked out from the session file.",
        _single(lambda agent: None if agent.view.context.tokens is None else agent.view.context.estimated),
    ),
    Family(
        "turnwatch_last_ok_timestamp_seconds",
        "The time of the last good call.",
        _single(lambda agent: agent.view.last_ok.time if agent.view.last_ok else None),
    ),
    Family(
        "turnwatch_last_record_timestamp_seconds",
        "When the agent last wrote anything.",
        _single(lambda agent: agent.view.last_record_at),
    ),
    Family("turnwatch_process_online", "1 if PM2 has the process online.", _single(_is_online)),
    Family("turnwatch_source_state", "1 for the state of each file that is read.", _sources),
    Family(
        "turnwatch_breaker_state",
        "1 for the breaker's state.",
        lambda agent: _one_of("state", Phase, agent.breaker.phase),
    ),
    Family("turnwatch_breaker_armed", "1 if it is armed, not paused, and able to act.", _single(_acts)),
    Family(
        "turnwatch_breaker_resets_left",
        "What remains of this hour's budget.",
        _single(lambda agent: max(agent.breaker.max_resets_per_hour - agent.breaker.resets_this_hour, 0)),
    ),
)
