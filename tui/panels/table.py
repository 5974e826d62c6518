"""The calls as a table. A column that none of its rows can fill takes no room."""

import time
from collections.abc import Callable, Sequence
from enum import StrEnum
from statistics import median

from msgspec import Struct
from textual.content import Content

from collectors.model.events import CALLS, Event, Kind
from collectors.model.makeup import PROMPT, Item
from collectors.model.phrases import clock, duration, file_size
from tui.look import ACCENT, MUTED, PLAIN, WARNING, Part, joined, line
from tui.panels.events import mark_of, time_of

_LARGE_TOKENS = 4000
_LARGE_TIMES_USUAL = 4
_ROOM_FOR_DETAIL = 18
_GAP = "  "


class Order(StrEnum):
    TIME = "time"
    GROWTH = "growth"
    DURATION = "took"


class Row(Struct, gc=False):
    """One event, or a run of alike failures."""

    events: list[Event]
    position: int  # of its last event, among the scene's
    growth: int | None = None
    before: Event | None = None  # the call from which it grew
    is_large: bool = False

    @property
    def event(self) -> Event:
        return self.events[-1]

    @property
    def cause(self) -> Item | None:
        """The largest thing that came into the context between the two calls, if it explains much of the growth."""
        prompts = (one for one in self.event.added or () if one.what == PROMPT)
        earlier = (one for one in (self.before.added if self.before else None) or () if one.what != PROMPT)
        telling = (one for one in (*prompts, *earlier) if 2 * one.bytes >= (self.growth or 0))
        return max(telling, key=lambda one: one.bytes, default=None)


def rows_of(events: Sequence[Event]) -> list[Row]:
    rows: list[Row] = []
    last_sized: dict[tuple[str | None, bool], Event] = {}
    for position, event in enumerate(events):
        if rows and event.has_failed and _is_alike(rows[-1].event, event):
            rows[-1].events.append(event)
            rows[-1].position = position
            continue
        rows.append(row := Row([event], position))
        if event.kind is Kind.CONTEXT_RESET and not event.is_guess:
            last_sized = {who: one for who, one in last_sized.items() if event.session not in (None, who[0])}
        elif (
            event.prompt_tokens
            and event.kind in CALLS
            and not (event.is_guess or event.is_summary or event.has_failed)
        ):
            row.before, last_sized[who] = last_sized.get(who := (event.session, event.subagent)), event
            row.growth = event.prompt_tokens - (row.before.prompt_tokens or 0) if row.before else None
    if growths := [row.growth for row in rows if row.growth and row.growth > 0]:
        least = max(_LARGE_TOKENS, _LARGE_TIMES_USUAL * median(growths))
        for row in rows:
            row.is_large = (row.growth or 0) >= least
    return rows


def in_order(rows: list[Row], order: Order) -> list[Row]:
    if order is Order.TIME:
        return rows
    return sorted(
        rows, key=lambda row: -((row.growth if order is Order.GROWTH else row.event.duration_s) or 0)
    )


def _is_alike(first: Event, second: Event) -> bool:
    return (first.kind, first.session, first.subagent, first.is_guess, first.status, first.is_error) == (
        second.kind,
        second.session,
        second.subagent,
        second.is_guess,
        second.status,
        second.is_error,
    )


def took(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else duration(seconds)


def _outcome(row: Row) -> Content:
    event = row.event
    symbol, style = ("?", f"italic {MUTED}") if event.is_guess else mark_of(event.kind)
    words = event.kind.words + "?" * event.is_guess + (f" ×{len(row.events):,}" if row.events[1:] else "")
    return line((f"{symbol} {words}", style))


def _growth(row: Row) -> Content:
    if row.growth is None:
        return line()
    return line((f"▲ {row.growth:+,}", f"bold {WARNING}") if row.is_large else (f"{row.growth:+,}", MUTED))


def _detail(row: Row) -> Content:
    event, parts = row.event, list[Part]()
    if event.is_guess:
        return line((f"a guess, not counted: {event.reason}", f"italic {MUTED}"))
    if row.is_large and (cause := row.cause) is not None:
        parts.append((f"after {cause.what}, {file_size(cause.bytes)}", WARNING))
    elif row.is_large and row.before and row.before.tools:
        parts.append((f"after {_tools(row.before.tools)}", WARNING))
    if event.tools:
        parts.append(_tools(event.tools))
    if event.kind is not Kind.OK:
        parts.append((_reason(row), PLAIN))
    elif not parts:
        parts.append((event.reason if event.output_tokens is None else _reply(event), MUTED))
    return line(("subagent: " if event.subagent else "", ACCENT), joined(("; ", MUTED), parts))


def _reply(event: Event) -> str:
    return event.reason.partition(" in, ")[2] or event.reason


def _reason(row: Row) -> str:
    thought = sorted({one.reasoning_tokens for one in row.events if one.reasoning_tokens})
    if len(thought) < 2:
        return row.event.reason
    return row.event.reason.replace(
        f"{row.event.reasoning_tokens or 0:,} ", f"{thought[0]:,} to {thought[-1]:,} ", 1
    )


def _tools(names: Sequence[str]) -> str:
    return ", ".join(
        name + (f" ×{count}" if (count := names.count(name)) > 1 else "") for name in dict.fromkeys(names)
    )


def table(rows: Sequence[Row], width: int, now: float, order: Order) -> list[Content]:
    """The header, and then these rows."""
    times = [row.event.time for row in rows if row.event.time is not None]
    days = (
        {time.strftime("%Y-%m-%d", time.localtime(moment)) for moment in (min(times), max(times))}
        if times
        else set()
    )
    today = times[0] if len(days) == 1 else now  # rows of one day have their date in the header
    cells: dict[str, Callable[[Row], Part]] = {
        "time": lambda row: (time_of(row.event, today), MUTED),
        "turn": lambda row: ("" if row.event.turn is None else str(row.event.turn), MUTED),
        "outcome": _outcome,
        "context": lambda row: f"{row.event.prompt_tokens:,}" if row.event.prompt_tokens else "",
        "growth": _growth,
        "took": lambda row: ("" if row.event.duration_s is None else took(row.event.duration_s), MUTED),
    }
    columns = {name: [line(cell(row)) for row in rows] for name, cell in cells.items()}
    titles = {name: name + "↓" * (name == order != Order.TIME) for name in columns}
    if len(days) == 1 and clock(today, now) != clock(today):
        titles["time"] = days.pop()
    widths = {
        name: max(len(titles[name]), *(one.cell_length for one in column))
        for name, column in columns.items()
        if any(one.cell_length for one in column)
    }
    for name in ("took", "turn", "growth", "context"):
        if name != order and sum(widths.values()) + len(_GAP) * len(widths) + _ROOM_FOR_DETAIL > width:
            widths.pop(name, None)

    def laid_out(texts: dict[str, Content], detail: Content) -> Content:
        gaps = {name: size - texts[name].cell_length for name, size in widths.items()}
        padded = (
            texts[name].pad_right(gap) if name in ("time", "outcome") else texts[name].pad_left(gap)
            for name, gap in gaps.items()
        )
        return joined(_GAP, [*padded, detail])

    last = "tools" if any(row.event.tools for row in rows) else "detail"
    header = laid_out({name: line(title) for name, title in titles.items()}, line(last)).stylize(MUTED)
    return [
        header,
        *(
            laid_out({name: column[at] for name, column in columns.items()}, _detail(row))
            for at, row in enumerate(rows)
        ),
    ]
