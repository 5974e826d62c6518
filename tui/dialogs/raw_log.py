"""The end of each log file, as it is written; in a replay, the part around the playhead."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import ClassVar

from rich.cells import chop_cells
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.model.text import printable
from tui import keys
from tui.backend import LogTail
from tui.calls import tail_badge
from tui.dialogs.dialog import CLOSE, Dialog
from tui.link import Link
from tui.look import FAINT, KEY, MUTED, WARNING, Part, clickable, hint, joined, line, marked, path_end, spread
from tui.panel import Drawing, Panel, Room, Scene
from tui.rows import Rows

_REFRESH_S = 0.5
_MARGIN = 5  # the frame, the cursor and the scrollbar


def _folded(text: str, width: int) -> list[str]:
    """Later rows are indented, so that the eye finds where each line begins."""
    first, *rest = chop_cells(printable(text), width - 2) or [""]
    return [first, *(f"  {row}" for row in rest)]


class LogPage(Dialog):
    """The text holds still while the user reads further up."""

    DEFAULT_CLASSES = "-full"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys.LOG.key, "close"),
        Binding("tab,right", "step_file(1)"),
        Binding("shift+tab,left", "step_file(-1)"),
    ]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._rows: Rows[Part] = Rows(lambda texts, width: list(map(line, texts)), tails=scene.feed.follows)
        self._tails: Sequence[LogTail] = ()
        self._path: str | None = None
        self._remark = "Reading…"
        self._listed: object = None

    @property
    def _tail(self) -> LogTail | None:
        """The chosen file, else the first that has something in it."""
        return min(self._tails, key=lambda tail: (tail.path != self._path, not tail.lines), default=None)

    def heading(self) -> Content:
        return self.about_agent("Raw log")

    def key_hints(self) -> list[Content]:
        return [hint("tab", "Next file", "screen.step_file(1)"), CLOSE] if len(self._tails) > 1 else [CLOSE]

    def parts(self) -> ComposeResult:
        yield Panel(self.draw, id="heading")
        yield self._rows

    def on_mount(self) -> None:
        self._fetch()

    def _fetch(self) -> None:
        name = self.scene.view.name
        self.link.ask(self, lambda backend: backend.raw_logs(name), self._fetched, self._failed)

    def _fetched(self, tails: Sequence[LogTail], remark: str = "This agent has no log files.") -> None:
        self._tails, self._remark = tails, remark
        if self._tail is not None and self._tail.lines:
            self._path = self._tail.path
        self.redraw()
        if self.scene.feed.follows:
            self.set_timer(_REFRESH_S, self._fetch)

    def _failed(self, problem: str) -> None:
        self._fetched((), problem)

    def on_rows_moved(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        lines, width = self._tail.lines if self._tail else (), max(self.app.size.width - _MARGIN, 4)
        if self._tail is not None and self._tail.reached is not None:
            self._list_around(lines, self._tail.reached, width)
        elif self._rows.following and self._listed != (lines, width):
            self._listed = lines, width
            self._rows.show([row for text in lines for row in _folded(text, width)])
        super().redraw()

    def _list_around(self, lines: Sequence[str], reached: int, width: int) -> None:
        """What was still to be written is dimmed, under a rule."""
        if self._listed == (lines, width):
            return
        self._listed = lines, width
        before: list[Part] = [row for text in lines[:reached] for row in _folded(text, width)]
        after = [(row, MUTED) for text in lines[reached:] for row in _folded(text, width)]
        rule = ("── the playhead is here ".ljust(width - 2, "─"), WARNING)
        self._rows.show([*before, rule, *after])
        self.call_after_refresh(self._rows.bring_into_view, len(before))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        shown = self._tail
        if shown is None:
            return Drawing(marked(("○", MUTED), self._remark, room.width))
        tabs = []
        for index, tail in enumerate(self._tails):
            name = line((PurePath(tail.path).name, f"{KEY} underline" if tail is shown else MUTED))
            tabs.append(clickable(name, f"screen.show_file({index})"))
        badge = tail_badge(self._rows.following) if scene.feed.follows else line()
        lines = [spread(joined("   ", tabs), badge, room.width)]
        path = path_end(shown.path, room.width - 2)
        lines.append(line((path, MUTED), (" " + "─" * (room.width - line(path).cell_length - 1), FAINT)))
        if shown.problem:
            lines += marked(("▲", WARNING), (shown.problem, WARNING), room.width)
        elif not shown.lines:
            lines.append(line(("This file is empty.", MUTED)))
        return Drawing(lines)

    def action_step_file(self, step: int) -> None:
        if self._tail is not None:
            self.action_show_file(self._tails.index(self._tail) + step)

    def action_show_file(self, index: int) -> None:
        if self._tails:
            self._path = self._tails[index % len(self._tails)].path
            self.action_follow()

    def action_follow(self) -> None:
        if not self.scene.feed.follows:
            self.redraw()
        else:
            self._rows.action_last()
