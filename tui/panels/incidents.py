"""Incidents: a line each, or told in full."""

from textual.content import Content

from collectors.model.events import Incident, IncidentKind
from collectors.model.phrases import ago, clock
from collectors.model.views import AgentView
from tui import keys
from tui.look import BOLD, CRITICAL, KEY, MUTED, line, marked, spread, wrapped
from tui.panel import Drawing, Room, Scene
from tui.panels.events import blind_spots

_LISTED = 4


def no_incidents(view: AgentView, width: int) -> list[Content]:
    return [line(("No incidents in what has been read.", MUTED)), *blind_spots(view, width)]


def incident_age(incident: Incident, now: float) -> str:
    if incident.start is None:
        return "still open" if incident.open else "now over"
    age = ago(incident.start, now)
    return f"began {age}" if incident.open else f"{age}, now over"


def incident_name(incident: Incident) -> str:
    return incident.title


def incident_row(incident: Incident, width: int, now: float) -> Content:
    name = incident_name(incident)
    head = line((f"■ {name}", f"bold {CRITICAL}")) if incident.open else line(("✓ ", MUTED), (name, BOLD))
    when = "" if incident.start is None else f" at {clock(incident.start, now)}"
    state = line(("open", CRITICAL) if incident.open else ("over", MUTED))
    age = line((incident_age(incident, now), MUTED))
    left = line(head, when)
    return spread(left, age if left.cell_length + age.cell_length < width else state, width)


def incident_story(incident: Incident, width: int) -> list[Content]:
    lines = wrapped(line(incident.summary), width)
    # What was to be done about an incident is past with it. A false reset's cause is still in the harness.
    has_advice = incident.advice and (incident.open or incident.kind is IncidentKind.FALSE_RESET)
    return [*lines, *marked(("→", KEY), (incident.advice, BOLD), width)] if has_advice else lines


def incident_line(incident: Incident, now: float) -> Content:
    when = "" if incident.start is None else f" at {clock(incident.start, now)}"
    return line(("✓ ", MUTED), f"{incident.title}{when}", (f", now over. {incident.summary}", MUTED))


def draw_incidents(scene: Scene, room: Room) -> Drawing:
    """Those that are open come first."""
    incidents = [
        one for one in scene.view.incidents[::-1] if one.open or scene.key_of(one) not in scene.dismissed
    ]
    lines = []
    for incident in sorted(incidents, key=lambda one: not one.open)[:_LISTED]:
        lines.append(incident_row(incident, room.width, scene.now))
        lines += wrapped(line((incident.summary, MUTED)), room.width, "  ", 2) if incident.open else []
    return Drawing(lines, line(("Incidents", BOLD), (f" {len(incidents):,}", MUTED)), keys.INCIDENTS.hint)
