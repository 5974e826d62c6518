"""`turnwatch protect` on the screen: any question first, then the whole plan, then each result."""

from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widget import Widget

from breaker.settings import Secret
from breaker.views import Outcome, ProtectPlan, StepResult, Wishes
from tui.dialogs.dialog import CANCEL, Confirmation, text_field
from tui.link import Link
from tui.look import ACCENT, BLANK, BOLD, DONE, FAILED, MUTED, hint, line, marked, wrapped
from tui.panel import Drawing, Room, Scene
from tui.panels.breaker import step_lines

_CHOICES = 9


class ProtectDialog(Confirmation):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("w", "webhook"),
        *(Binding(str(index + 1), f"choose({index})") for index in range(_CHOICES)),
    ]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene, "Protect")
        self._wishes = Wishes()
        self._plan: ProtectPlan | None = None
        self._results: list[StepResult] | None = None  # there are some once it has begun
        self._outcome: Outcome | None = None
        self._url = text_field("Paste a Discord webhook's URL, and press Enter")
        self._url.password, self._url.display = True, False

    @property
    def ready(self) -> bool:
        is_planned = self._plan is not None and self._plan.question is None
        return is_planned and self._results is None and self._outcome is None and not self._url.display

    def fields(self) -> Sequence[Widget]:
        return [self._url]

    def heading(self) -> Content:
        return line((f"Protect {self.scene.view.name}?", BOLD))

    def key_hints(self) -> list[Content]:
        if self._results is not None and self._outcome is None:
            return [line("working…")]
        if self._plan is not None and self._plan.question:
            return [hint(f"1-{len(self._plan.choices[:_CHOICES])}", "Choose"), CANCEL]
        more = [hint("↓", "More"), hint("w", "Webhook", "screen.webhook")] if self.ready else []
        return [*more, *super().key_hints()]

    def on_mount(self) -> None:
        self._ask(self._wishes)

    def _ask(self, wishes: Wishes) -> None:
        name, self._wishes, self._plan = self.scene.view.name, wishes, None
        self.link.ask(
            self, lambda backend: backend.plan_protection(name, wishes), self._planned, self._failed
        )
        self.redraw()

    def _planned(self, plan: ProtectPlan) -> None:
        self._plan = plan
        self.redraw()

    def action_choose(self, index: int) -> None:
        if (plan := self._plan) is not None and plan.question and index < len(plan.choices):
            self._ask(replace(self._wishes, **{plan.question: plan.choices[index][0]}))

    def action_webhook(self) -> None:
        if self.ready:
            self._url.display = True
            self._url.focus()
            self.redraw()

    def on_input_submitted(self) -> None:
        self._url.display, url = False, self._url.value.strip()
        self.set_focus(self.cancel)
        self._ask(replace(self._wishes, discord=Secret(url) if url else None))

    def confirmed(self) -> None:
        name, wishes, self._results = self.scene.view.name, self._wishes, []

        def on_step(result: StepResult) -> None:
            self.call_later(self._stepped, result)

        self.link.act(self, lambda backend: backend.protect(name, wishes, on_step), self._ended, self._failed)
        self.redraw()

    def _stepped(self, result: StepResult) -> None:
        self._results = [*(self._results or ()), result]
        self.redraw()

    def _failed(self, reason: str) -> None:
        self._ended(Outcome(ok=False, summary=reason))

    def _ended(self, outcome: Outcome) -> None:
        self._outcome, self.cancel.label = outcome, "Close"
        self.redraw()

    def draw(self, scene: Scene, room: Room) -> Drawing:
        lines = [row for result in self._results or () for row in step_lines(result, room.width)]
        if (outcome := self._outcome) is not None:
            return Drawing(
                [*lines, *marked(DONE if outcome.ok else FAILED, (outcome.summary, BOLD), room.width)]
            )
        if self._results is not None or self._plan is None:
            return Drawing([*lines, line(("Working…", MUTED))])
        if self._plan.question:
            lines.append(line((f"Which file is its {self._plan.question}?", BOLD)))
        for number, (path, why) in enumerate(self._plan.choices[:_CHOICES], 1):
            lines += wrapped(line(path, (f": {why}", MUTED)), room.width, (f"{number}. ", ACCENT))
        for heading, texts in self._plan.sections:
            lines += [*[BLANK][: len(lines)], *wrapped(line((heading, BOLD)), room.width)]
            lines += [row for text in texts for row in wrapped(line(text), room.width, "  ")]
        return Drawing(lines)
