"""Pages to read: evidence, sources, the breaker in full, and help."""

import math
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.events import Event, Incident
from collectors.text import printable
from tui import keys
from tui.controls import Controls
from tui.dialogs.dialog import CLOSE, Dialog
from tui.link import Link
from tui.look import (
    BLANK,
    BOLD,
    FAINT,
    KEY,
    KIND_MARKS,
    MUTED,
    STATUS_MARKS,
    WARNING,
    hint,
    hints,
    line,
    padded,
    wrapped,
)
from tui.panel import Drawing, Room, Scene
from tui.panels.breaker import action_log, breaker_keys, breaker_state
from tui.panels.events import evidence_lines, evidence_text
from tui.panels.incidents import incident_name, incident_row, incident_story
from tui.panels.sources import draw_source_details
from tui.panels.timeline import legend

_MOVING = (
    keys.Key("↑ ↓", "Move", "", "Also PgUp, PgDn and the mouse"),
    keys.Key("End", "Follow calls", "", "Back to the newest call"),
)
_ROWS_FOR_FULL_HELP = 38
_CELL_WIDTH = 24


def _section(title: str, width: int) -> Content:
    return line((title, BOLD), (" " + "─" * (width - len(title) - 1), FAINT))


class EvidencePage(Dialog):
    """The lines and rows behind an event, or behind each event that opened an incident."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("c,y", "copy"), Binding("enter", "close")]

    def __init__(self, link: Link, scene: Scene, subject: Event | Incident) -> None:
        super().__init__(link, scene)
        self._incident = subject if isinstance(subject, Incident) else None
        self._events = subject.events if isinstance(subject, Incident) else (subject,)

    def heading(self) -> Content:
        return self.about_agent("Evidence")

    def key_hints(self) -> list[Content]:
        return [hint("c", "Copy", "screen.copy"), CLOSE]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        lines = []
        if incident := self._incident:
            lines += [incident_row(incident, room.width, scene.now), *incident_story(incident, room.width)]
        for event in self._events:
            if lines:
                lines.append(line(("─" * room.width, FAINT)))
            lines += evidence_lines(event, room.width, scene.now)
        return Drawing(lines)

    def action_copy(self) -> None:
        paragraphs = [evidence_text(event) for event in self._events]
        if incident := self._incident:
            paragraphs.insert(
                0, printable(f"{incident_name(incident)}: {incident.summary}\n{incident.advice}")
            )
        self.app.copy_to_clipboard("\n\n".join(paragraphs))
        self.tell("Copied, if the terminal allows it (OSC 52).")


class SourcesPage(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.SOURCES.key, "close")]

    def heading(self) -> Content:
        return self.about_agent("Sources")

    def draw(self, scene: Scene, room: Room) -> Drawing:
        return draw_source_details(scene, room)


class BreakerPage(Dialog, Controls):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.BREAKER.key, "close")]

    def heading(self) -> Content:
        return self.about_agent("Breaker")

    def key_hints(self) -> list[Content]:
        return [*(key.hint for key in breaker_keys(self.scene)), CLOSE]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        state = breaker_state(scene, room.width, height=100)
        return Drawing(
            [*state, BLANK, _section("Log, newest first", room.width), *action_log(scene, room.width)]
        )


class HelpPage(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.HELP.key, "close")]

    def heading(self) -> Content:
        return line(("Help", BOLD))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        width = room.width
        listed = [*_MOVING, *keys.LOOKING, keys.REPLAY, *keys.ACTING, *keys.GENERAL]
        if scene.replaying:
            listed = [*keys.STEERING, keys.LIVE, _MOVING[0], *keys.LOOKING, *keys.GENERAL]
        key_rows = [line((f"{key.key:<7}", KEY), f"{key.title:<16}") for key in listed]
        if room.screen_height >= _ROWS_FOR_FULL_HELP:
            key_rows = [line(row, (key.help, MUTED)) for row, key in zip(key_rows, listed, strict=True)]
        else:
            key_rows = _grid(key_rows, width)
        if scene.replaying:
            key_rows += [BLANK, _section("Timeline", width), *wrapped(legend(), width)]
        elif scene.snapshot.read_only:
            key_rows.append(line(("Read-only: reset, undo and the breaker's keys are off.", WARNING)))
        statuses = hints([line(mark, f" {status}") for status, mark in STATUS_MARKS.items()])
        kinds = _grid([line(mark, f" {kind.words}") for kind, mark in KIND_MARKS.items()], width)
        lines = [_section("Keys", width), *key_rows, BLANK, _section("Symbols", width)]
        return Drawing([*lines, *wrapped(statuses, width), *kinds])


def _grid(cells: Sequence[Content], width: int) -> list[Content]:
    """Read down each column, then across."""
    rows = math.ceil(len(cells) / max(width // _CELL_WIDTH, 1))
    return [line(*(padded(cell, _CELL_WIDTH) for cell in cells[row::rows])) for row in range(rows)]
