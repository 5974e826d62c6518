"""Is it healthy, why not, and what to do; and the banners that qualify the answer."""

from textual.content import Content

from collectors.model.phrases import ago, percent, sentence
from tui import keys
from tui.look import (
    ACCENT,
    BOLD,
    DOT,
    KEY,
    MUTED,
    STATUS_MARKS,
    WARNING,
    bar,
    fit,
    line,
    marked,
    path_end,
    spread,
    wrapped,
)
from tui.panel import Drawing, Room, Scene
from tui.panels.incidents import incident_age
from tui.panels.sources import troubled


def draw_verdict(scene: Scene, room: Room) -> Drawing:
    verdict = scene.view.verdict
    symbol, style = STATUS_MARKS[verdict.status]
    age = incident_age(verdict.incident, scene.now) if verdict.incident else ""
    headline = line((verdict.headline, f"bold {style}"), (f"  {age}" if age else "", MUTED))
    lines = marked((symbol, style), headline, room.width, most=2)
    # The detail gives way on a small screen, so that the gauge and the next step never do.
    most = max(room.screen_height // 6, 1)
    if verdict.detail:
        lines += wrapped(line(verdict.detail), room.width, "  ", most)
    if verdict.advice:
        lines += marked(("→", KEY), (verdict.advice, BOLD), room.width, most)
    name = fit(line((scene.view.name, BOLD)), room.width - 16)
    subtitle = _activity(scene)
    if scene.view.incidents and room.width >= 70:
        subtitle = line(subtitle, "  ", keys.INCIDENTS.hint)
    return Drawing(lines, line(name, DOT, (verdict.status, style)), subtitle, f"-{verdict.status}")


def _activity(scene: Scene) -> Content:
    view = scene.view
    doing = "compacting · " if view.compacting else "in a call · " if view.in_call else ""
    if view.last_record_at is not None:
        return line((doing, ACCENT), f"last record {ago(view.last_record_at, scene.now)}")
    return line((doing, ACCENT), "last record: time unknown" if view.events else "no record yet")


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
        lines.append(spread(text, keys.SOURCES.hint, room.width))
    if (reading := scene.view.reading) is not None:
        label = f"Reading the past {percent(reading):>4} "
        lines.append(line((label, ACCENT), bar(reading, min(room.width - len(label), 24), ACCENT)))
    return Drawing(lines)
