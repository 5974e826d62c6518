"""The short questions: arm the breaker, disarm or pause it, trust a config."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Button

from collectors.model.phrases import counted, sentence
from tui.dialogs.dialog import CANCEL, Confirmation, Question
from tui.link import Link
from tui.look import ACCENT, BLANK, BOLD, CRITICAL, FAILED, MUTED, WARNING, hint, line, marked, wrapped
from tui.panel import Drawing, Room, Scene

_PAUSES_S = {"15 min": 900, "1 hour": 3600, "8 hours": 8 * 3600}


class ArmDialog(Confirmation):
    def __init__(self, link: Link, scene: Scene, arm: Callable[[], None]) -> None:
        super().__init__(link, scene, "Arm")
        self._arm = arm

    def heading(self) -> Content:
        return line((f"Arm the breaker of {self.scene.view.name}?", BOLD))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        breaker = scene.breaker
        promise = (
            f"After {counted(breaker.threshold, 'strike')} in a row it will reset the agent without asking, "
            f"at most {counted(breaker.max_resets_per_hour, 'time')} an hour. Past that it locks."
        )
        lines = wrapped(line(promise), room.width)
        if breaker.hindrance:
            lines += [BLANK, *marked(("▲", WARNING), (sentence(breaker.hindrance), WARNING), room.width)]
        return Drawing(lines)

    def confirmed(self) -> None:
        self._arm()
        self.action_close()


class DisarmDialog(Confirmation):
    def __init__(self, link: Link, scene: Scene, disarm: Callable[[], None]) -> None:
        super().__init__(link, scene, "Disarm")
        self._disarm = disarm

    def heading(self) -> Content:
        return line((f"Disarm the breaker of {self.scene.view.name}?", BOLD))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        said = "Until you arm it again, a wedged agent stays wedged, and you only get the alert."
        return Drawing(wrapped(line(said), room.width))

    def confirmed(self) -> None:
        self._disarm()
        self.action_close()


class PauseDialog(Question):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(str(number), f"pause({seconds})") for number, seconds in enumerate(_PAUSES_S.values(), 1)
    ]

    def __init__(self, link: Link, scene: Scene, pause: Callable[[float], None]) -> None:
        super().__init__(link, scene)
        self._pause_for = pause

    def heading(self) -> Content:
        return line((f"Pause the breaker of {self.scene.view.name}?", BOLD))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        return Drawing(
            wrapped(line("It will reset nothing for that long, then carry on by itself."), room.width)
        )

    def answers(self) -> Sequence[Button]:
        return [Button(label, compact=True, action=f"screen.pause({s})") for label, s in _PAUSES_S.items()]

    def key_hints(self) -> list[Content]:
        return [*(hint(str(number), f"for {label}") for number, label in enumerate(_PAUSES_S, 1)), CANCEL]

    def action_pause(self, seconds: int) -> None:
        if self.is_active:
            self._pause_for(float(seconds))
            self.action_close()


class TrustDialog(Confirmation):
    """Trust is offered only once what the config would do is on the screen."""

    def __init__(self, link: Link, scene: Scene, trust: Callable[[], None]) -> None:
        super().__init__(link, scene, "Trust")
        self._trust = trust
        self._path = scene.snapshot.untrusted_config or ""
        self._powers: Sequence[str] | None = None
        self._problem = ""

    @property
    def ready(self) -> bool:
        return self._powers is not None

    def on_mount(self) -> None:
        self.link.ask(self, lambda backend: backend.describe_config(), self._described, self._failed)

    def _described(self, powers: Sequence[str]) -> None:
        self._powers = powers
        self.redraw()

    def _failed(self, problem: str) -> None:
        self._problem = problem
        self.redraw()

    def heading(self) -> Content:
        return line(("Trust this config?", BOLD))

    def draw(self, scene: Scene, room: Room) -> Drawing:
        why = (
            "It was found, not named: it may have come with a cloned repository, or from the agent. "
            "Until you trust it, it runs nothing and sends nothing."
        )
        lines = [*wrapped(line((self._path, ACCENT)), room.width), *wrapped(line(why), room.width), BLANK]
        if self._problem:
            lines += marked(FAILED, (self._problem, CRITICAL), room.width)
        elif self._powers is None:
            lines.append(line(("Reading it…", MUTED)))
        else:
            lines.append(line(("Once trusted:" if self._powers else "It has no steps and no alerts.", MUTED)))
            lines += [row for power in self._powers for row in marked(("•", ACCENT), power, room.width)]
        return Drawing(lines)

    def confirmed(self) -> None:
        self._trust()
        self.action_close()
