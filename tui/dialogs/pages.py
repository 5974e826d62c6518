"""Pages to read: sources, the breaker in full, and help."""

import math
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from tui import keys
from tui.controls import Controls
from tui.dialogs.dialog import CLOSE, Dialog
from tui.look import (
    BLANK,
    BOLD,
    KEY,
    KIND_MARKS,
    MUTED,
    STATUS_MARKS,
    WARNING,
    hints,
    line,
    padded,
    section,
    wrapped,
)
from tui.panel import Drawing, Room, Scene
from tui.panels.breaker import action_log, breaker_keys, breaker_state
from tui.panels.sources import draw_source_details
from tui.panels.timeline import legend

_MOVING = (
    keys.Key("↑ ↓", "Move", "", "Also PgUp, PgDn and the mouse"),
    keys.Key("End", "Follow calls", "", "Back to the newest call"),
)
_ROWS_FOR_FULL_HELP = 38
_CELL_WIDTH = 24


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
        if (protection := scene.agent.protection) is not None:
            state += wrapped(line(protection.words), room.width)
        return Drawing(
            [*state, BLANK, section("Log, newest first", room.width), *action_log(scene, room.width)]
        )


class HelpPage(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.HELP.key, "close")]

    def heading(self) -> Content:
        return line(("Help", BOLD))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        width = room.width
        listed = [*_MOVING, *keys.LOOKING, keys.REPLAY, *keys.ACTING, *keys.GENERAL]
        if scene.snapshot.playhead is not None:
            listed = [*keys.STEERING, keys.LIVE, _MOVING[0], *keys.LOOKING, *keys.GENERAL]
        key_rows = [line((f"{key.key:<7}", KEY), f"{key.title:<16}") for key in listed]
        if room.screen_height >= _ROWS_FOR_FULL_HELP:
            key_rows = [line(row, (key.help, MUTED)) for row, key in zip(key_rows, listed, strict=True)]
        else:
            key_rows = _grid(key_rows, width)
        if scene.snapshot.playhead is not None:
            key_rows += [BLANK, section("Timeline", width), *wrapped(legend(), width)]
        elif scene.snapshot.read_only:
            key_rows.append(line(("Read-only: reset, undo and the breaker's keys are off.", WARNING)))
        statuses = hints([line(mark, f" {status}") for status, mark in STATUS_MARKS.items()])
        kinds = _grid([line(mark, f" {kind.words}") for kind, mark in KIND_MARKS.items()], width)
        lines = [section("Keys", width), *key_rows, BLANK, section("Symbols", width)]
        return Drawing([*lines, *wrapped(statuses, width), *kinds])


def _grid(cells: Sequence[Content], width: int) -> list[Content]:
    """Read down each column, then across."""
    rows = math.ceil(len(cells) / max(width // _CELL_WIDTH, 1))
    return [line(*(padded(cell, _CELL_WIDTH) for cell in cells[row::rows])) for row in range(rows)]
