"""Is it healthy, why not, and what to do; and the banners that qualify the answer."""

from textual.content import Content

from collectors.model.events import CALLS
from collectors.model.phrases import ago, percent, sentence
from collectors.model.views import SourceState, Status
from tui import keys
from tui.look import (
    ACCENT,
    BLANK,
    BOLD,
    DOT,
    KEY,
    MUTED,
    STATUS_MARKS,
    WARNING,
    bar,
    fit,
    hint,
    hints,
    line,
    marked,
    path_end,
    spread,
    wrapped,
)
from tui.panel import TALL_ROWS, Drawing, Room, Scene
from tui.panels.incidents import incident_age, incident_line
from tui.panels.now import doing, is_overdue, rates
from tui.panels.sources import troubled


def draw_verdict(scene: Scene, room: Room) -> Drawing:
    """The present comes first. An incident that is over gets one line, and gives no orders."""
    verdict, now = scene.view.verdict, doing(scene)
    symbol, style = STATUS_MARKS[verdict.status]
    past = verdict.incident if verdict.incident and not verdict.incident.open and _is_working(scene) else None
    headline = line(
        ("Healthy again." if verdict.status is Status.HEALTHY else "Working again.", f"bold {style}")
    )
    if past is None:
        age = incident_age(verdict.incident, scene.now) if verdict.incident else ""
        headline = line((verdict.headline, f"bold {style}"), (f"  {age}" if age else "", MUTED))
    is_well = past is not None or (verdict.status is Status.HEALTHY and not verdict.advice)
    if is_well and is_overdue(scene):
        symbol, style = STATUS_MARKS[Status.WARNING]
        headline, now = (
            line(now.stylize(f"bold {style}"), (", which is far longer than usual.", style)),
            BLANK,
        )
    lines = marked((symbol, style), line(headline, "  ", now) if is_well else headline, room.width, most=2)
    if not is_well or (past is None and verdict.incident is not None):
        # The detail gives way on a small screen, so that the gauge and the next step never do.
        most = max(room.screen_height // 6, 1)
        lines += wrapped(line(verdict.detail), room.width, "  ", most) if verdict.detail else []
        lines += marked(("→", KEY), (verdict.advice, BOLD), room.width, most) if verdict.advice else []
        lines += [line("  ", now)] if scene.view.doing and now else []
    if (is_well or room.screen_height >= TALL_ROWS) and (pace := rates(scene, room.width - 2)):
        lines.append(line("  ", pace))
    if past is not None and scene.key_of(past) not in scene.dismissed:
        lines.append(spread(incident_line(past, scene.now), keys.DISMISS.hint, room.width))
    name = fit(line((scene.view.name, BOLD)), room.width - 16)
    subtitle = _last_record(scene)
    if scene.view.incidents and room.width >= 70:
        subtitle = line(subtitle, "  ", keys.INCIDENTS.hint)
    return Drawing(
        lines,
        line(name, DOT, (verdict.status, STATUS_MARKS[verdict.status][1])),
        subtitle,
        f"-{verdict.status}",
    )


def _is_working(scene: Scene) -> bool:
    """Whether a good call has come since the incident that the verdict names."""
    incident, good = scene.view.verdict.incident, scene.view.last_ok
    last = next(
        (event for event in reversed(scene.view.events) if event.kind in CALLS and not event.is_guess), None
    )
    return incident is not None and good is not None and not (last and last.has_failed and not last.subagent)


def _last_record(scene: Scene) -> Content:
    view = scene.view
    if view.last_record_at is not None:
        return line(f"last record {ago(view.last_record_at, scene.now)}")
    return line("last record: time unknown" if view.events else "no record yet")


def draw_banners(scene: Scene, room: Room) -> Drawing:
    lines = []
    if (config := scene.snapshot.untrusted_config) is not None:
        said = "▲ Config not trusted, so it cannot act: "
        text = line((said, WARNING), path_end(config, room.width - len(said) - 9))
        lines.append(spread(text, keys.TRUST.hint, room.width))
    if sources := troubled(scene.view):
        first = sources[0]
        role = first.role if "." in first.role else sentence(first.role)
        said = f"▲ {role} {first.state}: "
        more = f" (and {len(sources) - 1} more)" if len(sources) > 1 else ""
        path = path_end(first.path, min(room.width - len(said) - len(more) - 11, 60))
        text = line((said, WARNING), path, more)
        if room.width - text.cell_length > 40:
            text += line((f"  {first.detail}", MUTED))
        can_be_taught = (
            first.state is SourceState.NOT_UNDERSTOOD and first.role == "log" and not scene.snapshot.read_only
        )
        teach = [hint(keys.LOG.key, "Teach it", keys.LOG.action)] if can_be_taught else []
        lines.append(spread(text, hints([*teach, keys.SOURCES.hint]), room.width))
    if (reading := scene.view.reading) is not None:
        label = f"Reading the past {percent(reading):>4} "
        lines.append(line((label, ACCENT), bar(reading, min(room.width - len(label), 24), ACCENT)))
    return Drawing(lines)
