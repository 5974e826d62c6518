"""When to alert. One agent's views and events in, notices out.

A key names an episode by the line or row that began it, because that is the same for every process,
while numbers and arrival times are not.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from breaker.alerts.notice import Level, Notice
from collectors.correlate.clock_skew import agrees_with_now
from collectors.health.errors import said_of
from collectors.model.events import FAILED, PRODUCTIVE, Event, Incident, IncidentKind, Kind
from collectors.model.phrases import counted, duration, percent, sentence
from collectors.model.views import WARN_SHARE, AgentView, ContextView, Status

RECENT_S = 3600
FILLING_SHARE = 0.90
CALM_SHARE = 0.70
_SOON_S = 15 * 60
_SOON_CALLS = 10
# A subagent or a fallback model can fail between good calls for hours. That is one episode.
_QUIET_S = 600
_SUSPECT_AGAIN_S = 6 * 3600
_TIMELY_S = 120
_MAX_KEYS = 1000

_CRITICAL = {
    IncidentKind.DEATH_LOOP,
    IncidentKind.REASONING_LOOP,
    IncidentKind.RESET_LOOP,
    IncidentKind.CRASH_LOOP,
    IncidentKind.COMPACTION_LOOP,
    IncidentKind.POISONED_SESSION,
    IncidentKind.OUTAGE,
}
# These describe a state, so each start of turnwatch finds them anew.
_STATES = {IncidentKind.STALL, IncidentKind.NOTES_OVERFLOW}
_ACCOUNT_TROUBLE = {
    Kind.QUOTA_EXHAUSTED: (
        "Quota spent",
        "Add credit, or wait for the quota to renew. A reset will not help.",
    ),
    Kind.AUTH_ERROR: ("Login failed", "Renew the agent's API key or login. A reset will not help."),
}

_IncidentId = tuple[IncidentKind, str | None, int]


@dataclass(slots=True)
class _Followed:
    key: str
    announced: bool = False
    ended: bool = False
    is_suspected: bool = False


@dataclass(slots=True)
class _Outage:
    failed_at: float
    recovered: bool = False


class Triggers:
    def __init__(self) -> None:
        self._incidents: dict[_IncidentId, _Followed] = {}
        self._outages: dict[Kind, _Outage] = {}
        self._filling: set[str | None] = set()  # sessions
        self._suspected_at: dict[str, float] = {}  # by headline
        self._uses: dict[str, int] = {}

    def catch_up(self, view: AgentView, now: float) -> list[Notice]:
        """Once, after the past has been read: only what is still going on, and recent."""
        notices = []
        for incident in view.incidents:
            if not incident.open:
                self._incidents[_id(incident)] = _Followed("", ended=True)
                continue
            followed = self._incidents[_id(incident)] = self._follow(incident, view)
            failures = (event.time for event in view.proven if _feeds(event, incident))
            if incident.kind in _STATES or _is_recent([incident.start, *failures], view, now):
                followed.announced = True
                notices.append(_opened(incident, followed.key, view))
        for kind in _ACCOUNT_TROUBLE:
            run = _unrecovered(view.proven, kind)
            if run and _is_recent([run[-1].time], view, now):
                notices.append(self._open_outage(run[0], view, now))
        if _is_recent([view.proven[-1].time if view.proven else None], view, now):
            notices += self._context(view)
        if _is_recent([view.events[-1].time if view.events else None], view, now):
            notices += self._suspected(view, now)
        return notices

    def observe(self, events: Sequence[Event], view: AgentView, now: float) -> list[Notice]:
        """About once a second, with the events that are new since the last call."""
        suspected = (
            [replace(notice, witnessed=True) for notice in self._suspected(view, now)] if events else []
        )
        events = [event for event in events if not event.is_guess]
        notices = suspected + [
            notice for incident in view.incidents for notice in self._incident(incident, events, view, now)
        ]
        self._incidents = {_id(incident): self._incidents[_id(incident)] for incident in view.incidents}
        for kind in _ACCOUNT_TROUBLE:
            notices += self._outage(kind, events, view, now)
        if events or _is_recent([], view, now):
            notices += [replace(notice, witnessed=bool(events)) for notice in self._context(view)]
        return notices

    def _incident(
        self, incident: Incident, events: Sequence[Event], view: AgentView, now: float
    ) -> list[Notice]:
        followed = self._incidents.get(_id(incident))
        is_new = followed is None
        if followed is None:
            followed = self._incidents[_id(incident)] = self._follow(incident, view)
        if followed.ended:
            return []
        followed.ended = not incident.open
        began_before = incident.start is not None and not agrees_with_now(incident.start, now, _TIMELY_S)
        if (
            not followed.announced
            and incident.end is not None
            and (now - incident.end > RECENT_S or (is_new and began_before))
        ):
            return []  # from a file that turned up late
        notices = []
        if followed.announced and followed.is_suspected and incident.open and incident.doubt is None:
            followed.is_suspected = False
            notices.append(replace(_opened(incident, f"{followed.key}:proven", view), witnessed=True))
        if is_new and not (events or incident.kind in _STATES or _is_recent([incident.start], view, now)):
            return []  # no live event opened it: it is from an old file that turned up
        witnessed = incident.kind not in _STATES
        # One that was stale at the start is announced when it shows again.
        if not followed.announced and (is_new or any(_feeds(event, incident) for event in events)):
            followed.announced = True
            notices.append(replace(_opened(incident, followed.key, view), witnessed=witnessed and is_new))
        if followed.ended:
            notices.append(_ended(incident, followed.key, view))
        return notices

    def _follow(self, incident: Incident, view: AgentView) -> _Followed:
        if incident.kind is IncidentKind.NOTES_OVERFLOW and view.notes:
            anchor = str(view.notes.saved_at)
        elif incident.kind is IncidentKind.STALL and view.last_ok:
            anchor = _anchor(view.last_ok)
        else:
            anchor = _anchor(incident.events[0]) if incident.events else _minute(incident.start)
        return _Followed(
            self._key(incident.kind, incident.session, anchor), is_suspected=bool(incident.doubt)
        )

    def _suspected(self, view: AgentView, now: float) -> list[Notice]:
        verdict = view.verdict
        if (
            not verdict.is_suspicion
            or now - self._suspected_at.get(verdict.headline, -inf) < _SUSPECT_AGAIN_S
        ):
            return []
        self._suspected_at[verdict.headline] = now
        key = self._key("suspicion", None, _anchor(view.last_ok) if view.last_ok else "start")
        return [_notice(view, key, "warning", verdict.headline.rstrip("."), verdict.detail, verdict.advice)]

    def _outage(self, kind: Kind, events: Sequence[Event], view: AgentView, now: float) -> list[Notice]:
        outage = self._outages.get(kind)
        if outage and outage.recovered and now - outage.failed_at >= _QUIET_S:
            del self._outages[kind]
            outage = None
        run = _unrecovered(events, kind)
        if outage is None:
            if not run:
                return []
            first = (_unrecovered(view.proven, kind) or run)[0]
            return [replace(self._open_outage(first, view, now), witnessed=first == run[0])]
        if any(event.kind is kind for event in events):
            self._outages[kind] = _Outage(now, recovered=not run)
        elif any(event.kind in PRODUCTIVE for event in events):
            outage.recovered = True
        return []

    def _open_outage(self, first: Event, view: AgentView, now: float) -> Notice:
        self._outages[first.kind] = _Outage(now)
        title, advice = _ACCOUNT_TROUBLE[first.kind]
        key = self._key(first.kind, None, _anchor(first))
        return _notice(
            view, key, "critical", title, f"{sentence(first.reason).rstrip('.')}.{said_of(first)}", advice
        )

    def _context(self, view: AgentView) -> list[Notice]:
        context = view.context
        if context.share is None or (context.share < WARN_SHARE and not self._filling):
            return []
        session = next((event.session for event in reversed(view.proven) if _is_sized(event)), None)
        if context.share < CALM_SHARE:
            self._filling.discard(session)
        if session in self._filling or not _is_filling(context, context.share):
            return []
        self._filling.add(session)
        if any(incident.open and incident.kind is IncidentKind.DEATH_LOOP for incident in view.incidents):
            return []  # it has filled, and that alert says so
        key = self._key("context", session, _climb_anchor(view, session))
        advice = "Let the agent save its notes, then compact or reset it."
        return [
            _notice(view, key, "warning", "Context about to fill", _forecast(context, context.share), advice)
        ]

    def _key(self, what: str, session: str | None, anchor: str) -> str:
        """Two episodes that look the same, as in a log that was emptied between them, are numbered."""
        key = f"{what}:{session or ''}:{anchor}"
        uses = self._uses[key] = self._uses.pop(key, 0) + 1
        if len(self._uses) > _MAX_KEYS:
            del self._uses[next(iter(self._uses))]
        return key if uses == 1 else f"{key}:{uses}"


def _id(incident: Incident) -> _IncidentId:
    return incident.kind, incident.session, incident.number


def _feeds(event: Event, incident: Incident) -> bool:
    """Whether the event shows that the incident is still going on."""
    alike = event.kind in ({opening.kind for opening in incident.events} or FAILED)
    alike = alike or (incident.kind is IncidentKind.OUTAGE and event.has_failed)
    return alike and incident.session in (None, event.session)


def _is_recent(times: Iterable[float | None], view: AgentView, now: float) -> bool:
    latest = max((time for time in times if time is not None), default=view.last_record_at)
    return latest is not None and now - latest <= RECENT_S


def _unrecovered(events: Sequence[Event], kind: Kind) -> list[Event]:
    """The failures of this kind since the last good call."""
    run = []
    for event in reversed(events):
        if event.kind in PRODUCTIVE:
            break
        if event.kind is kind:
            run.append(event)
    return run[::-1]


def _is_sized(event: Event) -> bool:
    return event.prompt_tokens is not None and not event.subagent


def _is_filling(context: ContextView, share: float) -> bool:
    forecasts = ((context.full_in_s, _SOON_S), (context.full_in_calls, _SOON_CALLS))
    soon = any(left is not None and left <= limit for left, limit in forecasts)
    return share >= (WARN_SHARE if soon else FILLING_SHARE)


def _climb_anchor(view: AgentView, session: str | None) -> str:
    """The last time that the context was roomy or was cleared."""
    calm_tokens = (view.context.window or 0) * CALM_SHARE
    for event in reversed(view.proven):
        is_roomy = _is_sized(event) and (event.prompt_tokens or 0) < calm_tokens
        if event.session == session and (is_roomy or event.kind is Kind.CONTEXT_RESET):
            return _anchor(event)
    return "start"


def _anchor(event: Event) -> str:
    # Without the path, which rotation changes.
    places = sorted(
        ascii((seen.line, seen.row, seen.text)) for seen in event.evidence if seen.line or seen.row
    )
    return hashlib.sha256(places[0].encode()).hexdigest()[:16] if places else _minute(event.time)


def _minute(time: float | None) -> str:
    return "untimed" if time is None else str(int(time // 60))


def _forecast(context: ContextView, share: float) -> str:
    text = f"The context is {'an estimated ' if context.estimated else ''}{percent(share)} full."
    if context.full_in_s:
        return f"{text} At this rate it fills in about {duration(context.full_in_s)}."
    if context.full_in_calls:
        return f"{text} At this rate it fills in about {counted(context.full_in_calls, 'call')}."
    return text


def _opened(incident: Incident, key: str, view: AgentView) -> Notice:
    level: Level = "critical" if incident.kind in _CRITICAL and not incident.doubt else "warning"
    notice = _notice(view, key, level, incident.title, incident.summary, incident.advice)
    # The size that matters is the one at which it went wrong; by now the context may have been cleared.
    sizes = [event.prompt_tokens for event in incident.events if event.prompt_tokens is not None]
    return replace(notice, tokens=sizes[-1]) if sizes else notice


def _ended(incident: Incident, key: str, view: AgentView) -> Notice:
    body = "It is over."
    if incident.start is not None and incident.end is not None:
        body = f"It is over, after {duration(incident.end - incident.start)}."
    title = f"{sentence(incident.kind.words)} ended"
    # A false reset ends at the next good call, but its cause is still in the harness.
    advice = incident.advice if incident.kind is IncidentKind.FALSE_RESET else "Nothing to do."
    if view.verdict.status in (Status.WARNING, Status.CRITICAL) and view.verdict.incident != incident:
        advice = f"{view.verdict.headline} {view.verdict.advice}".strip()
    return replace(_notice(view, f"{key}:ended", "resolved", title, body, advice), witnessed=True)


def _notice(view: AgentView, key: str, level: Level, title: str, body: str, advice: str) -> Notice:
    context = view.context
    return Notice(
        view.name, key, level, title, body, context.rejected_tokens or context.tokens, context.window, advice
    )
