"""A reset or an undo: the exact steps, the question, each result as it comes, and the outcome."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.content import Content

from breaker.views import Outcome, Plan, StepResult
from tui.backend import Backend
from tui.dialogs.chooser import Chooser
from tui.dialogs.dialog import Confirmation
from tui.link import Link
from tui.look import ACCENT, BLANK, BOLD, DONE, FAILED, MUTED, WARNING, line, marked, wrapped
from tui.panel import Drawing, Room, Scene
from tui.panels.breaker import step_lines
from tui.panels.turns import reset_impact_list


@dataclass(frozen=True, slots=True)
class Operation:
    verb: str
    question: str  # with {} for the agent's name
    plan: Callable[[Backend, str], Plan]
    run: Callable[[Backend, str, Callable[[StepResult], None]], Outcome]


RESET = Operation(
    "Reset",
    "Reset {}?",
    lambda backend, agent: backend.plan_reset(agent),
    lambda backend, agent, on_step: backend.reset(agent, on_step),
)
UNDO = Operation(
    "Undo",
    "Undo the last reset of {}?",
    lambda backend, agent: backend.plan_undo(agent),
    lambda backend, agent, on_step: backend.undo(agent, on_step),
)


class ResetDialog(Confirmation):
    def __init__(self, link: Link, scene: Scene, operation: Operation, saved_to: str | None = None) -> None:
        super().__init__(link, scene, operation.verb)
        self._operation = operation
        self._saved_to = saved_to
        self._plan: Plan | None = None
        self._begun = False
        self._results: list[StepResult] = []
        self._outcome: Outcome | None = None

    @property
    def ready(self) -> bool:
        return self._plan is not None and not self._begun

    @property
    def summary(self) -> str:
        return self._outcome.summary if self._outcome else ""

    @property
    def _under_way(self) -> bool:
        return self._begun and self._outcome is None

    def on_mount(self) -> None:
        name = self.scene.view.name
        self.link.ask(self, lambda backend: self._operation.plan(backend, name), self._planned, self._failed)

    def _planned(self, plan: Plan) -> None:
        if plan.steps:
            self._plan = plan
            self.redraw()
        elif self._operation is UNDO:
            self._failed("There is no reset to undo.")
        elif self._saved_to is not None:
            self._failed(f"The steps saved in {self._saved_to} did not take effect. Check that file.")
        elif self.is_active:
            link, scene = self.link, self.scene
            self.app.switch_screen(Chooser(link, scene, lambda path: ResetDialog(link, scene, RESET, path)))
        else:
            self._failed("No reset steps are configured. Close this and press r to choose them.")

    def confirmed(self) -> None:
        self._begun = True
        self.cancel.display = False
        self.redraw()
        name = self.scene.view.name

        def on_step(result: StepResult) -> None:
            self.call_later(self._stepped, result)

        self.link.act(
            self, lambda backend: self._operation.run(backend, name, on_step), self._ended, self._failed
        )

    def _stepped(self, result: StepResult) -> None:
        self._results.append(result)
        self.redraw()

    def _failed(self, reason: str) -> None:
        self._ended(Outcome(ok=False, summary=reason))

    def _ended(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._results = list(outcome.results) or self._results
        self.cancel.label = "Close"
        self.cancel.display = True
        self.set_focus(self.cancel)
        self.redraw()
        self.call_after_refresh(self.body.scroll_end, animate=False)

    def action_close(self) -> None:
        if not self._under_way:
            super().action_close()

    def heading(self) -> Content:
        if self._begun or self._outcome:
            return self.about_agent(self.verb)
        return line((self._operation.question.format(self.scene.view.name), BOLD))

    def key_hints(self) -> list[Content]:
        return [line("working…")] if self._under_way else super().key_hints()

    def draw(self, scene: Scene, room: Room) -> Drawing:
        lines = [row for result in self._results for row in step_lines(result, room.width)]
        if self._outcome is not None:
            mark = DONE if self._outcome.ok else FAILED
            summary = marked(mark, (self._outcome.summary, f"bold {mark[1]}"), room.width)
            return Drawing([*lines, BLANK, *summary] if lines else summary)
        if self._plan is None:
            return Drawing([line(("Working out the steps…", MUTED))])
        if not self._begun:
            return Drawing(self._proposal(self._plan, room.width))
        waiting = list(self._plan.steps)
        for result in self._results:
            if result.step in waiting:
                waiting.remove(result.step)
        for index, step in enumerate(waiting):
            lines += marked(
                ("·", MUTED) if index else ("▸", ACCENT), (step, MUTED if index else BOLD), room.width
            )
        return Drawing(lines)

    def _proposal(self, plan: Plan, width: int) -> list[Content]:
        lines = []
        if self._saved_to is not None:
            lines += [*marked(DONE, (f"Saved in {self._saved_to}", MUTED), width), BLANK]
        # Warnings come first, so that a long plan cannot push them out of sight.
        for warning in plan.warnings:
            lines += [*marked(("▲", WARNING), (warning, WARNING), width), BLANK]
        lines.append(line(("These steps will run, in this order:", MUTED)))
        for number, step in enumerate(plan.steps, 1):
            lines += wrapped(line(step), width, (f"{number:>2}. ", ACCENT))
        # After the steps, which must be in sight when the question is answered.
        if plan.reset_impact:
            lines += [
                BLANK,
                line(("What it would lose or keep:", MUTED)),
                *reset_impact_list(plan.reset_impact, width),
            ]
        return lines
