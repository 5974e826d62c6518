"""The frame that every dialog sits in, and the two plain kinds: a page to read and a question."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Input

from tui.link import Link
from tui.look import BOLD, DOT, hint, hints, line
from tui.panel import Drawing, Panel, Room, Scene, same_lines
from tui.scene_screen import SceneScreen

CLOSE = hint("esc", "Close", "screen.close")
CANCEL = hint("esc", "Cancel", "screen.close")
_FRAME_ROWS = 3


def text_field(placeholder: str) -> Input:
    """A blinking cursor would keep an idle screen repainting."""
    field = Input(placeholder=placeholder, compact=True)
    field.cursor_blink = False
    return field


class Dialog(SceneScreen, ModalScreen[None]):
    """Shows `draw`'s lines, scrolling when they do not fit."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close"),
        Binding("up,k", "scroll_body('up')"),
        Binding("down,j", "scroll_body('down')"),
        Binding("pageup", "scroll_body('page_up')"),
        Binding("pagedown,space", "scroll_body('page_down')"),
        Binding("home", "scroll_body('home')"),
        Binding("end", "scroll_body('end')"),
    ]
    ROWS_BELOW_BODY = 0

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self.body = VerticalScroll(id="body", can_focus=False)
        self._frame = Vertical(id="frame")
        self._frame.auto_links = False
        self._labels: Sequence[Content] = ()

    def heading(self) -> Content:
        raise NotImplementedError

    def about_agent(self, subject: str) -> Content:
        return line((subject, BOLD), DOT, self.scene.view.name)

    def key_hints(self) -> list[Content]:
        return [CLOSE]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self._frame:
            yield from self.parts()

    def parts(self) -> ComposeResult:
        with self.body:
            yield Panel(self.draw, id="text")

    @property
    def room_for_body(self) -> int:
        """The body grows with its text but must leave room for the buttons, which CSS cannot say."""
        return max(self.app.size.height - _FRAME_ROWS - self.ROWS_BELOW_BODY, 1)

    def on_resize(self) -> None:
        self.body.styles.max_height = self.room_for_body

    def redraw(self) -> None:
        super().redraw()
        labels = (self.heading(), hints(self.key_hints()))
        if not same_lines(labels, self._labels):
            self._frame.border_title, self._frame.border_subtitle = self._labels = labels

    def action_scroll_body(self, how: str) -> None:
        if self.body.is_attached:
            getattr(self.body, f"scroll_{how}")(animate=False)

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()


class Question(Dialog):
    """Cancel has the focus, so Enter changes nothing; each other answer has a button and a key."""

    DEFAULT_CLASSES = "-question"
    AUTO_FOCUS = "#cancel"
    ROWS_BELOW_BODY = 2
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "app.focus_previous"),
        Binding("right", "app.focus_next"),
        Binding("n", "close"),
    ]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self.cancel = Button("Cancel", id="cancel", compact=True, action="screen.close")

    def answers(self) -> Sequence[Button]:
        raise NotImplementedError

    def fields(self) -> Sequence[Widget]:
        return ()

    def parts(self) -> ComposeResult:
        with self.body:
            yield Panel(self.draw, id="text")
            yield from self.fields()
        yield Horizontal(self.cancel, *self.answers(), id="buttons")


class Confirmation(Question):
    """A question with one other answer, on `y`. It is offered only while `ready`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "confirm")]

    def __init__(self, link: Link, scene: Scene, verb: str) -> None:
        super().__init__(link, scene)
        self.verb = verb
        self._yes = Button(verb, id="confirm", compact=True, action="screen.confirm")

    @property
    def ready(self) -> bool:
        return True

    def confirmed(self) -> None:
        raise NotImplementedError

    def answers(self) -> Sequence[Button]:
        return [self._yes]

    def key_hints(self) -> list[Content]:
        return [hint("y", self.verb, "screen.confirm"), CANCEL] if self.ready else [CLOSE]

    def redraw(self) -> None:
        super().redraw()
        self._yes.display = self.ready

    def action_confirm(self) -> None:
        if self.ready and self.is_active:
            self.confirmed()
