"""What lies behind an event: its lines and rows, its turn, and for a reset its handover."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.model.events import Event, Incident, Kind
from collectors.model.text import printable
from collectors.model.turn import Turn
from tui.backend import Recalled
from tui.dialogs.dialog import CLOSE, Dialog
from tui.link import Link
from tui.look import BLANK, FAINT, MUTED, hint, line, marked, section
from tui.panel import Drawing, Room, Scene
from tui.panels.events import evidence_lines, evidence_text
from tui.panels.incidents import incident_name, incident_row, incident_story
from tui.panels.turns import handover_account, handover_text, turn_lines, turn_text, turn_title

_OF_A_RUN = 10


class Document(Dialog):
    """A long page that can be copied. It is laid out again only when it or its width changes."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("c,y", "copy"), Binding("enter", "close")]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._laid_out: tuple[int, Drawing] | None = None

    def lines(self, width: int, now: float) -> list[Content]:
        raise NotImplementedError

    def paragraphs(self) -> Sequence[str]:
        raise NotImplementedError

    def key_hints(self) -> list[Content]:
        return [hint("↑↓", "Scroll"), hint("c", "Copy", "screen.copy"), CLOSE]

    def draw(self, scene: Scene, room: Room) -> Drawing:
        if self._laid_out is None or self._laid_out[0] != room.width:
            self._laid_out = room.width, Drawing(self.lines(room.width, scene.now))
        return self._laid_out[1]

    def action_copy(self) -> None:
        self.app.copy_to_clipboard("\n\n".join(self.paragraphs()))
        self.tell("Copied, if the terminal allows it (OSC 52).")


class TurnPage(Document):
    def __init__(self, link: Link, scene: Scene, turn: Turn) -> None:
        super().__init__(link, scene)
        self._turn = turn

    def heading(self) -> Content:
        return self.about_agent(turn_title(self._turn))

    def lines(self, width: int, now: float) -> list[Content]:
        return turn_lines(self._turn, width, now)

    def paragraphs(self) -> Sequence[str]:
        return [turn_text(self._turn)]


class EvidencePage(Document):
    """For an incident: each event that opened it, and what can be recalled of the last one."""

    def __init__(self, link: Link, scene: Scene, subject: Sequence[Event] | Incident) -> None:
        super().__init__(link, scene)
        self._incident = subject if isinstance(subject, Incident) else None
        self._events = subject.events if isinstance(subject, Incident) else subject[-_OF_A_RUN:]
        self._recalled = Recalled(remark="Reading the journal…" if self._events else "")

    def on_mount(self) -> None:
        if self._events:
            name, event = self.scene.view.name, self._events[-1]
            self.link.ask(self, lambda backend: backend.recall(name, event), self._remember, self._failed)

    def _remember(self, recalled: Recalled) -> None:
        self._recalled, self._laid_out = recalled, None
        self.redraw()

    def _failed(self, problem: str) -> None:
        self._remember(Recalled(remark=problem))

    def heading(self) -> Content:
        return self.about_agent("Evidence")

    def lines(self, width: int, now: float) -> list[Content]:
        blocks = []
        if incident := self._incident:
            blocks.append([incident_row(incident, width, now), *incident_story(incident, width)])
        evidence: list[Content] = []
        for event in self._events:
            evidence += [line(("─" * width, FAINT))] * bool(evidence) + evidence_lines(event, width, now)
        if handover := self._recalled.handover:
            # Why it was reset, and what it was doing, come before the lines that say so.
            account = handover_account(handover, width, now)
            blocks += [account, self._turn_block(width, now), [section("Evidence", width), *evidence]]
        else:
            blocks += [evidence, self._turn_block(width, now)]
        return [row for block in blocks if block for row in (BLANK, *block)][1:]

    def _turn_block(self, width: int, now: float) -> list[Content]:
        turn, remark = self._recalled.turn, self._recalled.remark
        if turn is None:
            return marked(("○", MUTED), (remark, MUTED), width) if remark else []
        before = ", the last good one before it" if self._events[-1].kind is Kind.CONTEXT_RESET else ""
        return [section(turn_title(turn) + before, width), *turn_lines(turn, width, now)]

    def paragraphs(self) -> Sequence[str]:
        incident, handover, turn = self._incident, self._recalled.handover, self._recalled.turn
        story = incident and printable(f"{incident_name(incident)}: {incident.summary}\n{incident.advice}")
        evidence = map(evidence_text, self._events)
        texts = (story, *evidence, handover and handover_text(handover), turn and turn_text(turn))
        return [text for text in texts if text]
