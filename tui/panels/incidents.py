"""Incidents: a line each, or told in full."""

from textual.content import Content

from collectors.model.events import Incident
from collectors.model.phrases import ago, clock
from collectors.model.views import AgentView
from tui import keys
from tui.look import BOLD, CRITICAL, KEY, MUTED, line, marked, spread, wrapped
from tui.panel import Drawing, Room, Scene
from tui.panels.events import blind_spots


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
    return [*lines, *marked(("→", KEY), (incident.advice, BOLD), width)] if incident.advice else lines


def draw_incidents(scene: Scene, room: Room) -> Drawing:
    incidents = scene.view.incidents
    lines = []
    each = min(room.height // max(len(incidents), 1) - 1, 4)
    for incident in incidents[::-1][: room.height]:
        lines.append(incident_row(incident, room.width, scene.now))
        if each > 0:
            lines += wrapped(line((incident.summary, MUTED)), room.width, "  ", each)
    title = line(("Incidents", BOLD), (f" {len(incidents):,}" if incidents else "", MUTED))
    return Drawing(lines or no_incidents(scene.view, room.width), title, keys.INCIDENTS.hint)
