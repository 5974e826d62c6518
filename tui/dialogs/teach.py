"""Say what a line of the log is, see what that changes, and save it into the agent's profile."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from msgspec import structs
from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.model.events import Kind
from collectors.model.lesson import Figure, Lesson, Meaning, Preview
from collectors.model.phrases import counted, sentence
from tui.dialogs.dialog import CANCEL, Confirmation
from tui.link import Link
from tui.look import (
    ACCENT,
    BLANK,
    BOLD,
    CRITICAL,
    FAILED,
    KEY,
    MUTED,
    PLAIN,
    WARNING,
    clickable,
    hint,
    line,
    marked,
    wrapped,
)
from tui.panel import Drawing, Room, Scene

_FAILURES = {
    "Go by its words": None,
    "The context overflowed": Kind.CONTEXT_OVERFLOW,
    "The stream was cut": Kind.PREMATURE_END,
    "Only reasoning came": Kind.REASONING_ONLY,
    "A rate limit": Kind.RATE_LIMITED,
    "No credit or quota": Kind.QUOTA_EXHAUSTED,
    "A bad key or login": Kind.AUTH_ERROR,
    "The provider failed": Kind.PROVIDER_ERROR,
    "The network failed": Kind.NETWORK_ERROR,
}
_CHOICES = 9


class TeachDialog(Confirmation):
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(index + 1), f"choose({index})") for index in range(_CHOICES)),
        Binding("minus", "match_words(-1)"),
        Binding("plus,equals_sign", "match_words(1)"),
    ]

    def __init__(self, link: Link, scene: Scene, text: str) -> None:
        super().__init__(link, scene, "Save")
        self._text, self._problem = text, ""
        self._question = "What is this line?"
        self._choices: list[tuple[str, Callable[[], None]]] = [
            (one, partial(self._mean, one)) for one in Meaning
        ]
        self._lesson: Lesson | None = None
        self._preview: Preview | None = None

    @property
    def ready(self) -> bool:
        return self._preview is not None and self._lesson is not None and not self._problem

    def heading(self) -> Content:
        return self.about_agent("Teach turnwatch a line")

    def key_hints(self) -> list[Content]:
        if self._choices:
            return [hint(f"1-{len(self._choices)}", "Choose"), CANCEL]
        can_adjust = self._preview is not None and self._preview.words[1] > 1
        return [*([hint("- +", "Fewer, more words")] if can_adjust else []), *super().key_hints()]

    def action_match_words(self, step: int) -> None:
        if self._preview is not None and self._lesson is not None and self._preview.words[1] > 1:
            words, most = self._preview.words
            self._preview, self._problem = None, ""
            self._try(structs.replace(self._lesson, words=min(max(words + step, 1), most)))
            self.redraw()

    def action_choose(self, index: int) -> None:
        if index < len(self._choices):
            chosen, self._choices = self._choices[index][1], []
            chosen()
            self.redraw()

    def _mean(self, meaning: Meaning) -> None:
        text = self._text
        if meaning is Meaning.FAILURE:
            self._ask(
                "How did it fail?", [(name, Lesson(text, meaning, kind)) for name, kind in _FAILURES.items()]
            )
        elif meaning is Meaning.SIZE:
            self.link.ask(self, lambda backend: backend.figures_in(text), self._offer_figures, self._failed)
        else:
            self._try(Lesson(text, meaning))

    def _offer_figures(self, figures: Sequence[Figure]) -> None:
        labels = [f"{one.value}, in “{one.label}”" if one.value else one.label for one in figures]
        lessons = [Lesson(self._text, Meaning.SIZE, figure=one) for one in figures]
        if not lessons:
            self._failed("This line holds no number.")
        elif len(lessons) == 1:
            self._try(lessons[0])
        else:
            self._ask("Which number is it?", list(zip(labels, lessons, strict=True)))

    def _ask(self, question: str, lessons: Sequence[tuple[str, Lesson]]) -> None:
        self._question, self._choices = (
            question,
            [(name, partial(self._try, one)) for name, one in lessons[:_CHOICES]],
        )
        self.redraw()

    def _try(self, lesson: Lesson) -> None:
        name, self._lesson = self.scene.view.name, lesson
        self.link.ask(
            self, lambda backend: backend.preview_lesson(name, lesson), self._previewed, self._failed
        )

    def _previewed(self, preview: Preview) -> None:
        self._preview = preview
        self.redraw()

    def _failed(self, problem: str) -> None:
        self._problem = problem
        self.redraw()

    def confirmed(self) -> None:
        name, lesson, self._lesson = self.scene.view.name, self._lesson, None
        if lesson is not None:
            self.link.act(self, lambda backend: backend.teach(name, lesson), self._saved, self._failed)

    def _saved(self, path: str) -> None:
        self.tell(f"Saved in {path}.")
        self.action_close()

    def draw(self, scene: Scene, room: Room) -> Drawing:
        lines = [*wrapped(line((" ".join(self._text.split()), ACCENT)), room.width, most=3), BLANK]
        if self._problem:
            return Drawing(lines + marked(FAILED, (self._problem, CRITICAL), room.width))
        if self._choices:
            choices = (line((f"{at + 1}  ", KEY), name) for at, (name, _) in enumerate(self._choices))
            return Drawing(
                [
                    *lines,
                    line((self._question, BOLD)),
                    *(clickable(one, f"screen.choose({at})") for at, one in enumerate(choices)),
                ]
            )
        return Drawing(
            lines + (_changes(self._preview, room.width) if self._preview else [line(("Counting…", MUTED))])
        )


def _changes(preview: Preview, width: int) -> list[Content]:
    lines = []
    for count, fate in ((preview.whitewashed, "count as good calls"), (preview.hidden, "no longer count")):
        if count:
            said = f"{sentence(counted(count, 'failure'))} would {fate}. The breaker could then miss a loop."
            lines += [*marked(("▲", WARNING), (said, f"bold {WARNING}"), width), BLANK]
    if preview.changes_nothing:
        said = "This changes nothing that was read so far. A line that names its own failure keeps it."
        lines += [*marked(("▲", WARNING), (said, WARNING), width), BLANK]
    lines += wrapped(line(("Every line like ", MUTED), preview.template), width, most=2)
    kinds = (kind for kind in Kind if kind in preview.before or kind in preview.after)
    rows = [
        (kind.words, f"{preview.before.get(kind, 0):,}", f"{preview.after.get(kind, 0):,}") for kind in kinds
    ]
    before, after = ("unknown" if size is None else f"{size:,}" for size in preview.sizes)
    lines.append(line((f"{'':<22}{'before':>10}{'after':>10}", MUTED)))
    for name, old, new in [*rows, ("the prompt's size", before, after)]:
        lines.append(line((f"{name:<22}{old:>10}{new:>10}", MUTED if old == new else f"{BOLD} {PLAIN}")))
    return lines
