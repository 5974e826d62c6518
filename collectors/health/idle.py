"""A harness's session ends without a word. One that has long been silent is history, however it ended."""

from itertools import pairwise

from msgspec import structs

from collectors.health.tracker import Health
from collectors.model.events import Incident
from collectors.model.phrases import clock
from collectors.model.views import Status, Verdict

_SILENT_S = 3600.0
_LEFT_S = 24 * 3600.0
_MISSED_WAKES = 3


def is_idle_session(health: Health, name: str | None, now: float) -> bool:
    """A session that a timer wakes once a day is still failing between two wakes."""
    session = health.sessions.get(name or "")
    if session is None or session.last_event is None or session.last_event.time is None:
        return False
    times = [call.time for call in session.failures.last if call.time is not None]
    rhythm_s = min((later - earlier for earlier, later in pairwise(times)), default=0.0)
    return now - session.last_event.time > max(_SILENT_S, _MISSED_WAKES * rhythm_s)


def ended_if_idle(incident: Incident, health: Health, now: float) -> Incident:
    name = incident.session or (health.current if incident.events else None)
    if not incident.open or not is_idle_session(health, name, now):
        return incident
    last = health.sessions[name or ""].last_event
    return structs.replace(incident, open=False, end=last.time if last else None)


def as_history(verdict: Verdict, health: Health, now: float, *, is_always_on: bool) -> Verdict:
    """What would be an alarm about the newest session, told as the past. A person may have left it for good."""
    last = health.session.last_event
    if verdict.status not in (Status.WARNING, Status.CRITICAL) or last is None or last.time is None:
        return verdict
    headline = f"Idle since {clock(last.time, now)}."
    detail = f"Its last session ended badly. {verdict.headline} {verdict.detail}"
    if health.session.failures.count and (is_always_on or now - last.time < _LEFT_S):
        return Verdict(Status.WARNING, headline, detail, verdict.advice, verdict.incident)
    return Verdict(Status.HEALTHY, headline, detail, "", verdict.incident)
