"""A list with a cursor, on the Line API: only the rows in view are ever drawn."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Size, clamp
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from tui.look import ACCENT, line, padded
from tui.panel import same_lines

Item = TypeVar("Item")


class Rows(ScrollView, Generic[Item], can_focus=True, inherit_bindings=False):
    """`draw` gets the items in view all at once, so that it can size its columns to them."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)"),
        Binding("down,j", "step(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "first"),
        Binding("end", "last"),
        Binding("enter", "choose"),
    ]

    class Moved(Message):
        """The user moved the cursor."""

    class Ended(Message):
        """The user pressed End."""

    class Chosen(Message):
        """Enter, or a click on the row under the cursor."""

    def __init__(self, draw: Callable[[Sequence[Item], int], list[Content]], *, tails: bool = False) -> None:
        super().__init__()
        self.auto_links = False
        self.items: Sequence[Item] = ()
        self.cursor = 0
        self.following = self.tails = tails
        self._draw = draw
        self._page: list[Content] = []
        self._page_cursor = 0
        self._placing = False

    @property
    def current(self) -> Item | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[Item], cursor: int | None = None) -> None:
        """`cursor` is where the current item now is. It keeps its place on the screen."""
        self.items = items
        self._placing = True
        self.virtual_size = Size(0, len(items))
        if self.following:
            cursor = len(items) - 1
        cursor = self.cursor if cursor is None else cursor
        self._place(cursor, self.scroll_offset.y + cursor - self.cursor)

    def move_to(self, cursor: int) -> None:
        self.following = self.tails and cursor >= len(self.items) - 1
        self._place(cursor, self.scroll_offset.y)
        self.post_message(self.Moved())

    def bring_into_view(self, cursor: int) -> None:
        """With most of the room for what came before it."""
        self._place(cursor, cursor - self.size.height * 2 // 3)

    def _place(self, cursor: int, top: int) -> None:
        self.cursor = clamp(cursor, 0, max(len(self.items) - 1, 0))
        height = max(self.size.height, 1)
        top = min(clamp(top, self.cursor - height + 1, self.cursor), max(len(self.items) - height, 0))
        self._placing = True
        self.scroll_target_y = self.scroll_y = max(top, 0)
        self._placing = False
        self._redraw()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        self.vertical_scrollbar.position = new_value
        top = round(new_value)
        if self._placing or top == round(old_value):
            return
        at_end = top >= self.max_scroll_y
        if at_end and new_value < old_value:
            self._redraw()  # the terminal grew; the user did nothing
            return
        # The wheel or the scrollbar: the cursor is dragged along.
        last = max(len(self.items) - 1, 0)
        self.following = self.tails and at_end
        self.cursor = (
            last if self.following else min(clamp(self.cursor, top, top + self.size.height - 1), last)
        )
        self._redraw()
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self.show(self.items)

    def _redraw(self) -> None:
        top, width = self.scroll_offset.y, self.size.width - 1
        drawn = self._draw(self.items[top : top + self.size.height], width - 2)
        page = [
            line(("▸ " if index == self.cursor else "  ", ACCENT), padded(row, width - 2))
            for index, row in enumerate(drawn, top)
        ]
        if not same_lines(page, self._page):
            self._page, self._page_cursor = page, self.cursor - top
            self.refresh()

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if y >= len(self._page) or width < 4:
            return Strip.blank(width, self.rich_style)
        style = self.get_visual_style("rows--cursor") if y == self._page_cursor else self.visual_style
        return Visual.to_strips(self, self._page[y], width, 1, style, pad=True)[0]

    def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y
        if index == self.cursor:
            self.action_choose()
        elif index < len(self.items):
            self.move_to(index)

    def action_step(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self.size.height - 1, 1))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.items) - 1)
        self.post_message(self.Ended())

    def action_choose(self) -> None:
        if self.items:
            self.post_message(self.Chosen())
