"""The strip and the list of calls, with their filter."""

from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from textual import events as input_events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from collectors.model.events import Event
from tui.dialogs.dialog import text_field
from tui.look import (
    BOLD,
    FAINT,
    MUTED,
    WARNING,
    fit,
    hint,
    line,
    spread,
)
from tui.panel import Drawing, Panel, Room, Scene, same_lines
from tui.panels.events import call_count, event_rows, kind_counts, mark_of, matcher, streak_counters
from tui.rows import Rows


def tail_badge(following: bool) -> Content:
    return line(("▼ following", MUTED)) if following else hint("End", "to follow", "screen.follow")


class Calls(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "clear_filter")]

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.auto_links = False
        self.rows: Rows[Event] = Rows(self._draw_rows, tails=True)
        self._strip = Panel(self._draw_strip, id="strip")
        self._field = text_field("kind, reason, turn or time; -ok hides the good calls")
        self._scene: Scene | None = None
        self._positions: Sequence[int] = ()  # of each row, among the scene's events
        self._labels: Sequence[Content] = ()
        self._in_strip = range(0)

    def compose(self) -> ComposeResult:
        yield self._strip
        yield self.rows
        yield self._field

    def show(self, scene: Scene) -> None:
        """The strip is a panel, and gets the scene with the screen's other panels, after this."""
        old, self._scene = self._scene, scene
        if old is None or old.view.name != scene.view.name:
            self.rows.following = True
            self._list(scene, 0)
        elif old.view.events != scene.view.events:
            self._list(scene, self._held_position(old, scene))
        else:
            self.rows.show(self.rows.items)
        self._label()

    def _held_position(self, old: Scene, new: Scene) -> int:
        """Where the event under the cursor went, as events were added, dropped or revised."""
        held, events = self.rows.current, new.view.events
        if held is None or self.rows.following:
            return 0
        position = self._positions[self.rows.cursor] + old.view.events_before - new.view.events_before
        if not (0 <= position < len(events) and events[position] == held):
            # Reading the past renumbers the events. A revised one is not found, and keeps its number.
            with suppress(ValueError):
                return events.index(held)
        return position

    def _list(self, scene: Scene, held: int) -> None:
        events = scene.view.events
        if not self._field.value.strip():
            self._positions = range(len(events))
            self.rows.show(events, held)
            return
        matches = matcher(self._field.value, scene.now)
        self._positions = [position for position, event in enumerate(events) if matches(event)]
        cursor = sum(position < held for position in self._positions)
        self.rows.show([events[position] for position in self._positions], cursor)

    def _label(self) -> None:
        if self._scene is None:
            return
        view = self._scene.view
        title = line(("Calls", BOLD), (f" {call_count(view):,}" if view.counts else "", MUTED))
        if query := self._field.value.strip():
            found = f"{len(self.rows.items):,} of {len(view.events):,} events"
            title = line(title, "  ", fit(line((f"/{query}", WARNING)), 24), (f" {found}  ", MUTED))
            title += hint("esc", "Clear")
        labels = (title, streak_counters(view))
        if not same_lines(labels, self._labels):
            self.border_title, self.border_subtitle = self._labels = labels

    def _draw_rows(self, events: Sequence[Event], width: int) -> list[Content]:
        return event_rows(events, self._scene.now) if self._scene else []

    def _draw_strip(self, scene: Scene, room: Room) -> Drawing:
        """A symbol for each of the latest rows, or for those around the cursor once it has left them."""
        events, cursor = self.rows.items, self.rows.cursor
        if not events:
            why = "No event matches the filter." if scene.view.events else "No calls seen yet."
            return Drawing([line((f" {why}", MUTED))])
        badge = tail_badge(self.rows.following) if scene.feed.follows else line()
        width = max(room.width - 16, 1)
        start = max(min(len(events) - width, cursor - width // 4), 0)
        symbols = []
        for index, event in enumerate(events[start : start + width], start):
            symbol, style = mark_of(event.kind)
            held = index == cursor and not self.rows.following
            symbols.append(line((symbol, f"bold {style} reverse" if held else f"bold {style}")))
        self._in_strip = range(start, start + len(symbols))
        lines = [spread(line(" ", *symbols), badge, room.width)]
        if room.height > 1:
            lines += [line(" ", kind_counts(scene.view)), line(("─" * room.width, FAINT))]
        return Drawing(lines)

    def on_click(self, click: input_events.Click) -> None:
        at = click.screen_offset - self._strip.content_region.offset
        if at.y == 0 and 1 <= at.x <= len(self._in_strip):
            self.rows.move_to(self._in_strip[at.x - 1])

    def on_rows_moved(self) -> None:
        self._strip.redraw()

    def open_filter(self) -> None:
        self._field.display = True
        self.screen.set_focus(self._field)

    def narrow_to(self, query: str) -> None:
        self._field.value = query

    def on_input_changed(self) -> None:
        if self._scene is not None:
            self._list(self._scene, self._positions[self.rows.cursor] if self._positions else 0)
            self._label()
            self._strip.redraw()

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self.rows)

    def on_input_blurred(self) -> None:
        self._field.display = False

    def action_clear_filter(self) -> None:
        self._field.value = ""
        self.screen.set_focus(self.rows)
