"""The end of each log file, as it is written; in a replay, the part around the playhead."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import ClassVar, NamedTuple

from rich.cells import chop_cells
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.model.text import printable
from collectors.parse.statements import statement_around
from tui import keys
from tui.backend import LogTail
from tui.calls import tail_badge
from tui.dialogs.dialog import CLOSE, Dialog, text_field
from tui.link import Link
from tui.look import (
    CRITICAL,
    FAINT,
    KEY,
    MUTED,
    WARNING,
    clickable,
    hint,
    joined,
    line,
    marked,
    path_end,
    spread,
)
from tui.panel import Drawing, Panel, Room, Scene
from tui.rows import Rows

_REFRESH_S = 0.5
_LEVELS = (
    (
        re.compile(
            r"\b(?:ERROR|ERR|FATAL|CRITICAL|Traceback)\b|\w*(?:Error|Exception):|level\W+(?:error|fatal|[56]0)\b"
        ),
        CRITICAL,
    ),
    (re.compile(r"\bWARN(?:ING)?\b|level\W+(?:warn|40\b)"), WARNING),
    (re.compile(r"\b(?:DEBUG|TRACE)\b|level\W+(?:debug|trace)"), MUTED),
)
_MARGIN = 5  # the frame, the cursor and the scrollbar


class _Piece(NamedTuple):
    """One row of the screen."""

    text: str
    line: str = ""  # the whole line that it is a part of
    style: str = ""
    is_first: bool = False


def _folded(text: str, width: int, style: str = "") -> list[_Piece]:
    """Later rows are indented, so that the eye finds where each line begins."""
    first, *rest = chop_cells(printable(text), width - 2) or [""]
    return [_Piece(first, text, style, is_first=True), *(_Piece(f"  {row}", text, style) for row in rest)]


def _level_style(text: str) -> str:
    levels = (style for level, style in _LEVELS if level.search(text, 0, 160))
    return next(levels, "")


class LogPage(Dialog):
    """The text holds still while the user reads further up."""

    DEFAULT_CLASSES = "-full"
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(keys.LOG.key, "close"),
        Binding("/", "search"),
        Binding("n", "find(-1)"),
        Binding("N", "find(1)"),
        Binding("t", "teach"),
        Binding("tab,right", "step_file(1)"),
        Binding("shift+tab,left", "step_file(-1)"),
    ]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._rows: Rows[_Piece] = Rows(
            lambda some, width: list(map(self._row, some)), tails=scene.feed.follows
        )
        self._search = text_field("text to find, from the cursor upwards")
        self._search.display = False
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
        offered = [
            (hint("enter", "Teach this line", "screen.teach"), not self.scene.snapshot.read_only),
            (hint("/", "Search", "screen.search"), True),
            (hint("n N", "Earlier, later"), bool(self._search.value)),
            (hint("tab", "Next file", "screen.step_file(1)"), len(self._tails) > 1),
        ]
        return [*(one for one, is_offered in offered if is_offered), CLOSE]

    def _row(self, piece: _Piece) -> Content:
        text = line((piece.text, piece.style or _level_style(piece.line)))
        wanted = re.compile(re.escape(self._search.value), re.IGNORECASE)
        return text.highlight_regex(wanted, style="reverse") if self._search.value else text

    def action_search(self) -> None:
        self._search.display = True
        self._search.focus()

    def on_input_submitted(self) -> None:
        self._search.display = False
        self.set_focus(self._rows)
        self.action_find(-1, skips=0)

    def action_find(self, step: int, skips: int = 1) -> None:
        pieces, wanted, cursor = self._rows.items, self._search.value.casefold(), self._rows.cursor
        places = ((cursor + step * away) % len(pieces) for away in range(skips, len(pieces)))
        starts = (at for at in places if pieces[at].is_first)
        found = next((at for at in starts if wanted in pieces[at].line.casefold()), None)
        if wanted and found is None:
            self.tell("No other line in this part of the file holds that.")
        elif wanted and found is not None:
            self._rows.move_to(found)

    def action_teach(self) -> None:
        from tui.dialogs.teach import TeachDialog

        if refusal := self.scene.feed.refusal or (
            self.scene.snapshot.read_only and "Read-only: nothing is saved."
        ):
            self.tell(refusal, "warning")
        elif self.scene.view.harness is not None:
            self.tell(
                f"The calls of {self.scene.view.harness} are read from its own files, so no line needs teaching."
            )
        elif self._rows.current is not None and self._rows.current.line.strip():
            pieces = self._rows.items
            lines = [one.line for one in pieces if one.is_first]
            at = sum(one.is_first for one in pieces[: self._rows.cursor + 1]) - 1
            self.app.push_screen(TeachDialog(self.link, self.scene, statement_around(lines, at)))

    def on_rows_chosen(self) -> None:
        self.action_teach()

    def parts(self) -> ComposeResult:
        yield Panel(self.draw, id="heading")
        yield self._rows
        yield self._search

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
        before = [row for text in lines[:reached] for row in _folded(text, width)]
        after = [row for text in lines[reached:] for row in _folded(text, width, MUTED)]
        rule = _Piece("── the playhead is here ".ljust(width - 2, "─"), style=WARNING)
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
