"""What fills the context and what made it jump. Each item opens, where the source holds its text."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from collectors.model.events import Event
from collectors.model.makeup import PROMPT, REPLY, RESULT, Item
from collectors.model.phrases import clock, file_size
from collectors.model.text import mask_secrets, printable, shorten
from collectors.model.turn import Turn
from tui import keys
from tui.backend import Recalled
from tui.dialogs.dialog import CLOSE
from tui.dialogs.evidence import Document, EvidencePage
from tui.dialogs.lists import ListPage
from tui.link import Link
from tui.look import BLANK, MUTED, WARNING, hint, line, section, spread, wrapped
from tui.panel import Drawing, Panel, Room, Scene
from tui.panels.filling import item_row, part_bars
from tui.panels.table import Order, Row, in_order, rows_of
from tui.rows import Rows

_JUMPS = 3
_SHOWN_CHARS = 120_000
_HEADING_ROWS = 6


class ContextPage(ListPage):
    ROWS_BELOW_BODY = _HEADING_ROWS
    BINDINGS: ClassVar[list[BindingType]] = [Binding(keys.CONTEXT.key, "close")]

    def __init__(self, link: Link, scene: Scene) -> None:
        super().__init__(link, scene)
        self._rows: Rows[Item | Row] = Rows(lambda some, width: [self._row(one, width) for one in some])
        # The list holds still while it is open, so that Enter opens what the eye chose.
        grown = (row for row in in_order(rows_of(scene.view.events), Order.GROWTH) if (row.growth or 0) > 0)
        jumps = islice(grown, _JUMPS)
        largest = scene.view.context.largest
        self._listed: list[Item | Row] = [*largest, *(row for row in jumps if row.is_large or not largest)]

    def heading(self) -> Content:
        return self.about_agent("What fills the context")

    def key_hints(self) -> list[Content]:
        return [hint("enter", "Open", "focused.choose"), CLOSE] if self._listed else [CLOSE]

    def parts(self) -> ComposeResult:
        yield Panel(self.draw, id="heading")
        yield self._rows

    def redraw(self) -> None:
        self._rows.show(self._listed)
        self._rows.styles.height = self.rows_that_fit(len(self._listed))
        super().redraw()

    def draw(self, scene: Scene, room: Room) -> Drawing:
        context = scene.view.context
        unknown = "Its files do not say what the context is made of. A journal or `turnwatch run` would."
        lines = (
            part_bars(context.parts, room.width)
            if context.parts
            else wrapped(line((unknown, MUTED)), room.width)
        )
        title = "Largest items, then the largest jumps" if context.largest else "Largest jumps"
        return Drawing([*lines, BLANK, section(title, room.width)] if self._listed else lines)

    def _row(self, one: Item | Row, width: int) -> Content:
        if isinstance(one, Item):
            return item_row(one, width)
        event, cause = one.event, one.cause
        after = (
            f"{cause.what}, {file_size(cause.bytes)}"
            if cause
            else ", ".join(one.before.tools or ())
            if one.before
            else ""
        )
        places = (
            "" if event.turn is None else f"turn {event.turn}",
            "" if event.time is None else clock(event.time, self.scene.now),
        )
        jump = line((f"▲ {one.growth:+,} tokens", WARNING), after and f" after {after}")
        return spread(jump, line(("  ".join(filter(None, places)), MUTED)), width)

    def on_rows_chosen(self) -> None:
        chosen, events = self._rows.current, self.scene.view.events
        if isinstance(chosen, Row):
            call = chosen.before if chosen.cause and chosen.cause.what != PROMPT else chosen.event
            item = chosen.cause
        else:
            item = chosen
            call = next((one for one in reversed(events) if item and _came_with(item, one)), None)
        if item is not None and call is not None:
            twins = self._listed[: self._rows.cursor].count(item) if chosen is item else 0
            self.app.push_screen(ItemPage(self.link, self.scene, item, call, twins))
        elif call is not None:
            self.app.push_screen(EvidencePage(self.link, self.scene, [call]))
        else:
            self.tell(
                "Only its size is on record."
                if self.scene.view.is_recorded
                else "Its call is too far back. Try f."
            )


def _came_with(item: Item, call: Event) -> bool:
    return (call.time, call.turn) == (item.time, item.turn) and Item(item.what, item.bytes) in (
        call.added or ()
    )


class ItemPage(Document):
    def __init__(self, link: Link, scene: Scene, item: Item, call: Event, twins: int) -> None:
        """`twins` is how many items of the same call, name and size come before this one."""
        super().__init__(link, scene)
        self._item, self._call, self._twins = item, call, twins
        self._text, self._remark = "", "Reading…"

    def heading(self) -> Content:
        turn = "" if self._call.turn is None else f", turn {self._call.turn}"
        return self.about_agent(f"{self._item.what}, {file_size(self._item.bytes)}{turn}")

    def on_mount(self) -> None:
        name, call = self.scene.view.name, self._call
        self.link.ask(
            self,
            lambda backend: backend.recall(name, call),
            self._recalled,
            lambda why: self._recalled(Recalled(remark=why)),
        )

    def _recalled(self, recalled: Recalled) -> None:
        texts = (
            [
                text
                for what, text in _items_of(recalled.turn, self._call)
                if what.endswith(self._item.what.removeprefix("tool"))
            ]
            if recalled.turn
            else []
        )
        texts.sort(key=lambda text: abs(len(text.encode(errors="replace")) - self._item.bytes))
        found = next(iter(texts[self._twins :]), "")
        self._text, self._remark = (
            mask_secrets(printable(found)),
            recalled.remark or "Its text is not on record.",
        )
        self._laid_out = None
        self.redraw()

    def lines(self, width: int, now: float) -> list[Content]:
        if not self._text:
            return wrapped(line((self._remark, MUTED)), width)
        return [
            row
            for text in shorten(self._text, _SHOWN_CHARS).split("\n")[:3000]
            for row in wrapped(line(text), width)
        ]

    def paragraphs(self) -> Sequence[str]:
        return [self._text]


def _items_of(turn: Turn, call: Event) -> Iterator[tuple[str, str]]:
    yield PROMPT, turn.prompt or ""
    for attempt in [one for one in turn.attempts if one.event.time == call.time] or turn.attempts:
        yield REPLY, attempt.text or ""
        for tool in attempt.tools:
            yield from ((f"{tool.name} call", tool.arguments), (f"{tool.name}{RESULT}", tool.result or ""))
