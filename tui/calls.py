"""The table of calls, with its strip, its filter and its order."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from textual import events as input_events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from collectors.model.events import Event
from tui import keys
from tui.dialogs.dialog import text_field
from tui.look import BOLD, MUTED, WARNING, fit, hint, hints, line, spread
from tui.panel import Drawing, Panel, Room, Scene, same_lines
from tui.panels.events import call_count, kind_counts, mark_of, matcher, streak_counters
from tui.panels.table import Order, Row, in_order, rows_of, table
from tui.rows import Rows


def tail_badge(following: bool) -> Content:
    return line(("▼ following", MUTED)) if following else hint("End", "to follow", "screen.follow")


class Calls(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "clear_filter")]

    def __init__(self) -> None:
        super().__init__(classes="box")
        self.auto_links = False
        self.rows: Rows[Row] = Rows(self._draw_rows, tails=True)
        self._strip = Panel(self._draw_strip, id="strip")
        self._header = Panel(lambda scene, room: Drawing([self._heading]), id="header")
        self._heading = line()
        self._field = text_field("kind, tool, reason, turn or time; -ok hides the good calls")
        self._scene: Scene | None = None
        self._order = Order.TIME
        self._labels: Sequence[Content] = ()
        self._in_strip: Sequence[int] = ()  # the row of each symbol

    def compose(self) -> ComposeResult:
        yield self._strip
        yield self._header
        yield self.rows
        yield self._field

    def show(self, scene: Scene) -> None:
        """The strip is a panel, and gets the scene with the screen's other panels, after this."""
        old, self._scene = self._scene, scene
        if old is None or old.view.name != scene.view.name:
            self.follow()
        elif old.view.events != scene.view.events:
            self._list(self._held_position(old, scene))
        else:
            self.rows.show(self.rows.items)
        self._label()

    def follow(self) -> None:
        self._order, self.rows.tails, self.rows.following = Order.TIME, True, True
        self._list(0)

    def sort(self) -> None:
        """By the next order. The largest come first."""
        orders = list(Order)
        self._order = orders[(orders.index(self._order) + 1) % len(orders)]
        self.rows.tails = self.rows.following = self._order is Order.TIME
        self._list(None)

    def _held_position(self, old: Scene, new: Scene) -> int:
        """Where the event under the cursor went, as events were added, dropped or revised."""
        held, events = self.rows.current, new.view.events
        if held is None or self.rows.following:
            return 0
        position = held.position + old.view.events_before - new.view.events_before
        if not (0 <= position < len(events) and events[position] == held.event):
            # Reading the past renumbers the events. A revised one is not found, and keeps its number.
            with suppress(ValueError):
                return events.index(held.event)
        return position

    def _list(self, held: int | None) -> None:
        """`held` is the position of the event to keep the cursor on; None puts it on the first row."""
        if self._scene is None:
            return
        rows = rows_of(self._scene.view.events)
        if self._field.value.strip():
            matches = matcher(self._field.value, self._scene.now)
            rows = [row for row in rows if any(map(matches, row.events))]
        at = bisect_left(rows, held or 0, key=lambda row: row.position)
        ordered = in_order(rows, self._order)
        if held is None or at == len(rows):
            self.rows.show(ordered, 0 if held is None else at)
        else:
            self.rows.show(ordered, next(index for index, row in enumerate(ordered) if row is rows[at]))
        self._label()
        self._strip.redraw()

    def _label(self) -> None:
        if self._scene is None:
            return
        view = self._scene.view
        title = line(("Calls", BOLD), (f" {call_count(view):,}" if view.counts else "", MUTED))
        if query := self._field.value.strip():
            found = f"{sum(len(row.events) for row in self.rows.items):,} of {len(view.events):,} events"
            title = line(title, "  ", fit(line((f"/{query}", WARNING)), 24), (f" {found}  ", MUTED))
            title += hint("esc", "Clear")
        can_sort = any(row.growth or row.event.duration_s for row in self.rows.items)
        labels = (
            title,
            hints([one for one in (streak_counters(view), keys.SORT.hint if can_sort else line()) if one]),
        )
        if not same_lines(labels, self._labels):
            self.border_title, self.border_subtitle = self._labels = labels

    def _draw_rows(self, rows: Sequence[Row], width: int) -> list[Content]:
        self._heading, *lines = (
            table(rows, width, self._scene.now, self._order) if rows and self._scene else [line()]
        )
        self._header.redraw()
        return lines

    def _draw_strip(self, scene: Scene, room: Room) -> Drawing:
        """A symbol for each of the latest events, or for those around the cursor once it has left them."""
        rows, cursor = self.rows.items, self.rows.cursor
        if not rows:
            why = "No event matches the filter." if scene.view.events else "No calls seen yet."
            return Drawing([line((f" {why}", MUTED))])
        if self._order is not Order.TIME:
            self._in_strip, what = (), "slowest" if self._order is Order.DURATION else "largest growth"
            return Drawing([spread(line((f" The {what} first", WARNING)), tail_badge(False), room.width)])
        width, first = max(room.width - 16, 1), max(cursor - room.width, 0)
        near = enumerate(rows[first : cursor + room.width], first)
        marks: list[tuple[int, Event]] = [(at, event) for at, row in near for event in row.events[-width:]]
        held = max(place for place, (at, _) in enumerate(marks) if at <= cursor)
        marks = marks[max(min(len(marks) - width, held - width // 4), 0) :][:width]
        symbols = []
        for at, event in marks:
            symbol, style = ("?", MUTED) if event.is_guess else mark_of(event.kind)
            is_held = at == cursor and not self.rows.following
            symbols.append(line((symbol, f"bold {style} reverse" if is_held else f"bold {style}")))
        self._in_strip = [at for at, _ in marks]
        badge = tail_badge(self.rows.following) if scene.feed.follows else line()
        return Drawing(
            [spread(line(" ", *symbols), badge, room.width), line(" ", kind_counts(scene.view))][
                : room.height
            ]
        )

    def on_click(self, click: input_events.Click) -> None:
        at = click.screen_offset - self._strip.content_region.offset
        if at.y == 0 and 1 <= at.x <= len(self._in_strip):
            self.rows.move_to(self._in_strip[at.x - 1])

    def on_rows_moved(self) -> None:
        self._strip.redraw()

    def on_rows_ended(self) -> None:
        self.follow()

    def open_filter(self) -> None:
        self._field.display = True
        self.screen.set_focus(self._field)

    def narrow_to(self, query: str) -> None:
        self._field.value = query

    def on_input_changed(self) -> None:
        self._list(self.rows.current.position if self.rows.current else 0)

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self.rows)

    def on_input_blurred(self) -> None:
        self._field.display = False

    def action_clear_filter(self) -> None:
        self._field.value = ""
        self.screen.set_focus(self.rows)
