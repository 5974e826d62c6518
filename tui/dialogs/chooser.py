"""Choose the reset steps for an agent that has none."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Input

from breaker.views import Suggestion
from tui.dialogs.dialog import CANCEL, Dialog, Question
from tui.link import Link
from tui.look import ACCENT, BLANK, CRITICAL, FAILED, MUTED, WARNING, hint, line, marked, stacked, wrapped
from tui.panel import Drawing, Panel, Room, Scene

_RESTART_WARNING = (
    "A restart alone may reload the same oversized session. Archive the file that holds it: "
    "nothing is deleted, and undo puts it back."
)
_PRESET_WARNING = "Use its preset: moving a transcript aside would resume an older session."


class Tick(Widget, can_focus=True):
    """Textual's checkbox tells on from off by colour alone, and cuts a long label short."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("space,enter", "flip")]

    def __init__(self, suggestion: Suggestion) -> None:
        super().__init__()
        self.suggestion = suggestion
        self.ticked = suggestion.recommended

    def _lines(self, width: int) -> list[Content]:
        return marked(("[x]", ACCENT) if self.ticked else ("[ ]", MUTED), self.suggestion.label, width)

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return stacked(self._lines(self.size.width))

    def action_flip(self) -> None:
        self.ticked = not self.ticked
        self.refresh()

    def on_click(self) -> None:
        self.action_flip()


class Chooser(Question):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous"),
        Binding("down", "app.focus_next"),
        Binding("s,ctrl+s", "save"),
    ]

    def __init__(self, link: Link, scene: Scene, next_dialog: Callable[[str], Dialog]) -> None:
        super().__init__(link, scene)
        self._next_dialog = next_dialog
        self._ticks = VerticalGroup(classes="spaced")
        self._path = Input(placeholder="a file, a folder or a glob", compact=True)
        self._path.cursor_blink = False
        self._waiting = True
        self._problem = ""

    def heading(self) -> Content:
        return self.about_agent("Choose the reset steps")

    def key_hints(self) -> list[Content]:
        return [hint("↑↓", "Move"), hint("space", "Tick"), hint("s", "Save", "screen.save"), CANCEL]

    def fields(self) -> Sequence[Widget]:
        label = Drawing([line(("Another path to archive (optional)", MUTED))])
        return [
            self._ticks,
            Panel(lambda scene, room: label, id="label", classes="spaced"),
            self._path,
            Panel(self._draw_problem, id="problem"),
        ]

    def answers(self) -> Sequence[Button]:
        return [Button("Save and continue", id="save", compact=True, action="screen.save")]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        intro = line(
            "No reset steps are set yet. They are saved in the config, and you are asked before they run."
        )
        is_known = scene.view.harness is not None
        warning = marked(
            ("▲", WARNING), (_PRESET_WARNING if is_known else _RESTART_WARNING, WARNING), room.width
        )
        return Drawing([*wrapped(intro, room.width), BLANK, *warning])

    def _draw_problem(self, scene: Scene, room: Room) -> Drawing:
        return Drawing(
            [BLANK, *marked(FAILED, (self._problem, CRITICAL), room.width)] if self._problem else []
        )

    def on_mount(self) -> None:
        name = self.scene.view.name
        self.link.ask(self, lambda backend: backend.suggest_steps(name), self._suggested, self._failed)

    async def _suggested(self, suggestions: Sequence[Suggestion]) -> None:
        await self._ticks.mount_all(map(Tick, suggestions))
        self._waiting = False

    def _failed(self, problem: str) -> None:
        self._waiting, self._problem = False, problem
        self.redraw()
        self.call_after_refresh(self.body.scroll_end, animate=False)

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        if self._waiting:
            return
        name, path = self.scene.view.name, self._path.value.strip()
        steps = [tick.suggestion.step for tick in self.query(Tick) if tick.ticked]
        if not steps and not path:
            self._failed("Tick a step, or give a path to archive.")
            return
        self._waiting = True
        self.link.act(self, lambda backend: backend.save_steps(name, steps, path), self._saved, self._failed)

    def _saved(self, config_path: str) -> None:
        if self.is_active:
            self.app.switch_screen(self._next_dialog(config_path))
