"""Pages to read: evidence, sources, the breaker in full, and help."""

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
    Mark,
    hint,
    line,
    padded,
)
from tui.panel import Drawing, Room, Scene
from tui.panels.breaker import action_log, breaker_keys, breaker_state
from tui.panels.events import evidence_lines, evidence_text
from tui.panels.incidents import incident_name, incident_row, incident_story
from tui.panels.sources import draw_source_details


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

    def key_hints(self) -> list[Content]:
        return [hint("↑↓", "Scroll"), CLOSE]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        width = room.width
        moving = keys.Key("↑ ↓", "Move", "", "Also PgUp, PgDn and Home; End follows")
        off = [line(("Read-only: these are off.", WARNING))] if scene.snapshot.read_only else []
        return Drawing(
            [
                _section("Symbols", width),
                *_legend([(mark, status.value) for status, mark in STATUS_MARKS.items()], width),
                *_legend([(mark, kind.words) for kind, mark in KIND_MARKS.items()], width),
                *(BLANK, _section("Look", width), *_key_rows([moving, *keys.LOOKING])),
                *(BLANK, _section("Act", width), *off, *_key_rows(keys.ACTING)),
                *(BLANK, _section("General", width), *_key_rows(keys.GENERAL)),
            ]
        )


def _key_rows(listed: Sequence[keys.Key]) -> list[Content]:
    return [line((f"{key.key:<8}", KEY), f"{key.label:<12}", (key.help, MUTED)) for key in listed]


def _legend(entries: Sequence[tuple[Mark, str]], width: int) -> list[Content]:
    cells = [padded(line(mark, " ", words), 23) for mark, words in entries]
    across = max(width // 23, 1)
    return [line(*cells[start : start + across]) for start in range(0, len(cells), across)]
