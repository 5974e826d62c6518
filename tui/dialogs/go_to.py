"""Ask for a time or a turn, and take the replay there."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input

from tui.dialogs.dialog import CANCEL, Dialog, text_field
from tui.link import Link
from tui.look import CRITICAL, FAILED, MUTED, hint, line, marked, wrapped
from tui.panel import Drawing, Panel, Room, Scene

_FORMS = "A time (17:58, 2026-03-10 17:58), a while before the end (2h), or a turn (84)."


class GoToDialog(Dialog):
    DEFAULT_CLASSES = "-question"
    AUTO_FOCUS = "Input"

    def __init__(self, link: Link, scene: Scene, go_to: Callable[[str], None]) -> None:
        super().__init__(link, scene)
        self._go_to = go_to
        self._problem = ""

    def heading(self) -> Content:
        return self.about_agent("Go to")

    def key_hints(self) -> list[Content]:
        return [hint("enter", "Go"), CANCEL]

    def parts(self) -> ComposeResult:
        with self.body:
            yield text_field("17:58")
            yield Panel(self.draw, id="text", classes="spaced")

    def draw(self, scene: Scene, room: Room) -> Drawing:
        if self._problem:
            return Drawing(marked(FAILED, (self._problem, CRITICAL), room.width))
        return Drawing(wrapped(line((_FORMS, MUTED)), room.width))

    def on_input_submitted(self, typed: Input.Submitted) -> None:
        self.link.ask(self, lambda _: self._go_to(typed.value), lambda _: self.action_close(), self._failed)

    def _failed(self, problem: str) -> None:
        self._problem = problem
        self.redraw()
