"""The process, the notes and the last good call: a panel where there is room, else a line."""

from textual.content import Content

from collectors.model.phrases import ago, duration, percent
from collectors.model.views import NotesView, ProcessView
from tui.look import BOLD, CRITICAL, DOT, GOOD, MUTED, WARNING, joined, line
from tui.panel import Drawing, Room, Scene

_UNKNOWN = ("unknown", MUTED)


def draw_vitals(scene: Scene, room: Room) -> Drawing:
    """What is not known takes no room."""
    view, process = scene.view, scene.view.process
    rows = {"process": joined(DOT, _state(process, scene.now))} if process else {}
    if process and process.restarts is not None:
        rows["restarts"] = line(f"{process.restarts:,}")
    if process and process.memory_bytes is not None:
        rows["memory"] = line(_size(process.memory_bytes))
    rows |= {"notes": _notes(view.notes)} if view.notes else {}
    rows["last ok"] = _last_ok(scene)
    if view.notes and view.notes.saved_at is not None:
        saved = line(rows["notes"], DOT, (f"saved {ago(view.notes.saved_at, scene.now)}", MUTED))
        rows["notes"] = saved if saved.cell_length + 11 <= room.width else rows["notes"]
    pid = line(f"pid {process.pid}" if process and process.pid else "")
    return Drawing(
        [line((f"{label:<11}", MUTED), row) for label, row in rows.items()], line(("Agent", BOLD)), pid
    )


def draw_vitals_line(scene: Scene, room: Room) -> Drawing:
    process, notes = scene.view.process, scene.view.notes
    groups = []
    if process:
        facts = _state(process, scene.now)
        if process.restarts is not None:
            facts.append(line(f"{process.restarts:,} restart{'' if process.restarts == 1 else 's'}"))
        if process.memory_bytes is not None:
            facts.append(line(_size(process.memory_bytes)))
        groups.append(joined(DOT, facts))
    if notes:
        groups.append(line(("notes ", MUTED), _notes(notes)))
    together = joined("   ", groups)
    return Drawing([together] if groups and together.cell_length <= room.width else groups)


def _state(process: ProcessView, now: float) -> list[Content]:
    if not process.live:
        return [line(("○ last seen ", MUTED), process.state)]
    if process.state != "online":
        symbol, style = ("■", CRITICAL) if process.state in ("errored", "stopped") else ("▲", WARNING)
        return [line((f"{symbol} {process.state}", style))]
    facts = [line(("● online", GOOD))]
    if process.started_at is not None:
        up_s = now - process.started_at
        facts.append(line(f"up {'<1 min' if up_s < 60 else duration(up_s)}"))
    return facts


def _size(memory_bytes: int) -> str:
    megabytes = memory_bytes / 2**20
    return f"{megabytes:.0f} MB" if megabytes < 1000 else f"{megabytes / 1024:.1f} GB"


def _notes(notes: NotesView) -> Content:
    if not notes.budget:
        return line(f"≈{notes.tokens:,}", (" tokens, no budget", MUTED))
    figures = line(f"≈{notes.tokens:,}", (f" / {notes.budget:,} ", MUTED))
    if notes.tokens > notes.budget:
        return line(figures, ("■ over budget", CRITICAL))
    return line(figures, percent(notes.tokens / notes.budget))


def _last_ok(scene: Scene) -> Content:
    event = scene.view.last_ok
    if event is None:
        return line(("none seen", MUTED))
    when = _UNKNOWN if event.time is None else ago(event.time, scene.now)
    return line(when) if event.turn is None else line(when, DOT, f"turn {event.turn}")
