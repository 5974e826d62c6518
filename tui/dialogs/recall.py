"""Pages that look back: the search for a turn, and the handovers of the resets so far."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input

from collectors.health.reset_history import Handover
from collectors.model.phrases import counted, sentence
from collectors.model.turn import Turn
from tui import keys
from tui.dialogs.dialog import CLOSE, Dialog, text_field
from tui.dialogs.evidence import TurnPage
from tui.dialogs.lists import ListPage
from tui.link import Link
from tui.look import BLANK, MUTED, hint, line, marked, section, wrapped
from tui.panel import Drawing, Panel, Room, Scene
from tui.panels.turns import handover_account, match_row, reset_impact_list
from tui.rows import Rows

_MATCHES_SHOWN = 200
_HANDOVERS_SHOWN = 100


class SearchPage(ListPage):
    """Each search reads the whole journal, so it waits for Enter."""

    AUTO_FOCUS = "Input"
    ROWS_BELOW_BODY = 3
    BINDINGS: ClassVar[list[BindingType]] = [Binding(f"{keys.FIND.key},slash", "app.focus('query')")]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._field = text_field("words from a prompt, a reply, reasoning, a tool call or its result")
        self._field.id = "query"
        self._rows: Rows[Turn] = Rows(
            lambda turns, width: [match_row(turn, self._query, self.scene.now) for turn in turns]
        )
        self._query = ""
        self._remark = "Type some text and press Enter."

    def heading(self) -> Content:
        return self.about_agent("Find a turn")

    def key_hints(self) -> list[Content]:
        if self._rows.items:
            return [hint("enter", "Read", "focused.choose"), hint(keys.FIND.key, "Search again"), CLOSE]
        return [hint("enter", "Search"), CLOSE]

    def parts(self) -> ComposeResult:
        yield self._field
        yield Panel(self.draw, id="heading", classes="spaced")
        yield self._rows

    def draw(self, scene: Scene, room: Room) -> Drawing:
        return Drawing(wrapped(line((self._remark, MUTED)), room.width))

    def redraw(self) -> None:
        self._rows.styles.height = self.rows_that_fit(len(self._rows.items))
        super().redraw()

    def on_input_submitted(self, typed: Input.Submitted) -> None:
        name, query = self.scene.view.name, typed.value.strip()
        if query:
            self._query = query
            self._say(query, "Reading the journal…")
            found, failed = partial(self._found, query), partial(self._say, query)
            self.link.ask(
                self, lambda backend: backend.search_turns(name, query, _MATCHES_SHOWN), found, failed
            )

    def _found(self, query: str, turns: Sequence[Turn]) -> None:
        remark = f"{sentence(counted(len(turns), 'turn'))}, newest first." if turns else "No turn holds that."
        more = " There may be older ones: add a word." if len(turns) == _MATCHES_SHOWN else ""
        self._say(query, remark + more, turns)

    def _say(self, query: str, remark: str, turns: Sequence[Turn] = ()) -> None:
        if query == self._query:  # a slow search must not replace a later one
            self._remark = remark
            self._rows.show(turns[::-1], 0)
            self.set_focus(self._rows if turns else self._field)
            self.redraw()

    def on_rows_chosen(self) -> None:
        if self._rows.current is not None and self.is_active:
            self.app.push_screen(TurnPage(self.link, self.scene, self._rows.current))


class HandoversPage(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.HANDOVERS.key, "close")]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._handovers: Sequence[Handover] = ()
        self._remark = "Reading its past…"
        self._reset_impact: Sequence[str] = ("Looking…",)

    def on_mount(self) -> None:
        name = self.scene.view.name
        self.link.ask(self, lambda backend: backend.handovers(name), self._listed, partial(self._listed, ()))
        if self.scene.feed.sees_the_machine:
            self.link.ask(
                self,
                lambda backend: backend.reset_impact(name),
                self._weighed,
                lambda why: self._weighed([why]),
            )

    def _listed(self, handovers: Sequence[Handover], remark: str = "No reset is on record.") -> None:
        self._handovers, self._remark = handovers[-_HANDOVERS_SHOWN:], remark
        self.redraw()

    def _weighed(self, reset_impact: Sequence[str]) -> None:
        self._reset_impact = reset_impact
        self.redraw()

    def heading(self) -> Content:
        return self.about_agent("Handovers")

    def draw(self, scene: Scene, room: Room) -> Drawing:
        width = room.width
        lines = []
        if scene.feed.sees_the_machine:
            lines += [
                section("What a reset would lose or keep now", width),
                *reset_impact_list(self._reset_impact, width),
                BLANK,
            ]
        which = (
            f"The last {_HANDOVERS_SHOWN} resets"
            if len(self._handovers) == _HANDOVERS_SHOWN
            else "Resets so far"
        )
        lines.append(section(f"{which}, newest first", width))
        accounts = [handover_account(handover, width, scene.now) for handover in reversed(self._handovers)]
        rows = [row for account in accounts for row in (BLANK, *account)][1:]
        return Drawing(lines + (rows or marked(("○", MUTED), (self._remark, MUTED), width)))
