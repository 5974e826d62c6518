"""A turn from the journal, and a reset's handover. Every word of a turn is outside text."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from textual.content import Content

from collectors.handover.words import handover_lines, handover_title
from collectors.health.reset_history import Handover, Judgement
from collectors.model.phrases import clock
from collectors.model.text import mask_secrets, one_line, printable
from collectors.model.turn import Attempt, Turn
from collectors.turns.lookup import texts_of
from tui.look import (
    ACCENT,
    BLANK,
    BOLD,
    CRITICAL,
    DONE,
    FAINT,
    MUTED,
    PLAIN,
    WARNING,
    Mark,
    line,
    marked,
    wrapped,
)
from tui.panels.events import mark_of

_SHOWN_CHARS = 120_000  # of one turn: more would take seconds to lay out
_CHARS_A_ROW = 40
_LEAD_IN_CHARS = 20
_JUDGEMENTS: dict[Judgement, Mark] = {
    Judgement.JUSTIFIED: DONE,
    Judgement.UNJUSTIFIED: ("▲", WARNING),
    Judgement.PLANNED: ("↺", ACCENT),
    Judgement.UNKNOWN: ("○", MUTED),
}


class _Passage(Struct, frozen=True):
    label: str
    text: str
    style: str = PLAIN


def handover_account(handover: Handover, width: int, now: float) -> list[Content]:
    judged, *facts = handover_lines(handover)
    mark = _JUDGEMENTS[handover.judgement]
    return [
        *marked(("↺", ACCENT), (handover_title(handover, now), BOLD), width),
        *marked(mark, (judged, mark[1]), width),
        *wrapped(line(" ".join(facts)), width, "  "),
    ]


def handover_text(handover: Handover) -> str:
    return printable("\n".join([handover_title(handover, 0), *handover_lines(handover)]))


def reset_impact_list(reset_impact: Sequence[str], width: int) -> list[Content]:
    return [row for stake in reset_impact for row in marked(("•", MUTED), stake, width)]


def turn_title(turn: Turn) -> str:
    return f"Turn {turn.number}" + (" (by its place in the journal)" if turn.by_place else "")


def _passages(attempt: Attempt) -> Iterator[_Passage]:
    if attempt.reasoning:
        yield _Passage("reasoning", attempt.reasoning, MUTED)
    if attempt.text:
        yield _Passage("text", attempt.text)
    for tool in attempt.tools:
        yield _Passage("tool", f"{tool.name} {tool.arguments}", ACCENT)
        yield _Passage("result", "(none is on record)" if tool.result is None else tool.result, MUTED)
    if attempt.error:
        yield _Passage("error", attempt.error, CRITICAL)


def _parts(turn: Turn, now: float) -> Iterator[Content | _Passage]:
    """Headings and passages, in the order in which they are read."""
    if turn.prompt:
        yield _Passage("prompt", turn.prompt)
    if turn.left_out:
        yield line((f"The first {turn.left_out:,} calls are left out.", MUTED))
    for attempt in turn.attempts:
        event = attempt.event
        symbol, style = mark_of(event.kind)
        when = "" if event.time is None else f"{clock(event.time, now, seconds=True)}  "
        yield line((f"{symbol} {event.kind.words}  ", f"bold {style}"), (when + event.reason, MUTED))
        yield from _passages(attempt)
    if not any(texts_of(turn)):
        yield line(("The journal keeps no text of this turn.", MUTED))


def turn_lines(turn: Turn, width: int, now: float) -> list[Content]:
    parts = list(_parts(turn, now))
    most = _fair_share([len(part.text) for part in parts if isinstance(part, _Passage)])
    lines: list[Content] = []
    for part in parts:
        if isinstance(part, _Passage):
            lines += _passage_lines(part, width, most)
        else:
            lines += [BLANK] * bool(lines) + wrapped(part, width)
    return lines


def _fair_share(lengths: list[int]) -> int:
    """The most of any one passage to show. What the short ones leave goes to the long ones."""
    left = _SHOWN_CHARS
    for index, length in enumerate(sorted(lengths)):
        if length > (share := left // (len(lengths) - index)):
            return share
        left -= length
    return _SHOWN_CHARS


def _passage_lines(passage: _Passage, width: int, most: int) -> list[Content]:
    # A secret is masked before the cut, which could leave too little of it to be known.
    safe = _safe(passage.text[: most + 200]).strip("\n")
    texts = safe[:most].split("\n")[: most // _CHARS_A_ROW + 1]
    rows = [row for text in texts for row in wrapped(line((text, passage.style)), width - 12)]
    if len(passage.text) > most + 200 or "\n".join(texts) != safe:
        rows.append(line(("… shortened; c copies all of it", WARNING)))
    labels = [passage.label, *[""] * (len(rows) - 1)]
    return [
        line((f"{label:>9} ", MUTED), ("│ ", FAINT), row) for label, row in zip(labels, rows, strict=True)
    ]


def turn_text(turn: Turn) -> str:
    """For the clipboard: nothing is wrapped or shortened."""
    texts = (
        f"{part.label}: {_safe(part.text)}" if isinstance(part, _Passage) else f"\n{part.plain}"
        for part in _parts(turn, now=0)
    )
    return "\n".join([turn_title(turn), *texts])


def match_row(turn: Turn, query: str, now: float) -> Content:
    """The turn's number and time, and the words around the first match."""
    pattern = re.compile(re.escape(query), re.IGNORECASE)
    when = "" if turn.time is None else f"{clock(turn.time, now, seconds=True)}  "
    lead = line((f"{turn.number:>5}  ", BOLD), (when, MUTED))
    for text in texts_of(turn):
        if found := pattern.search(text):
            near = one_line(_safe(text[max(found.start() - 300, 0) : found.end() + 300]), 1000)
            if not (shown := pattern.search(near)):
                return line(lead, near)
            start = max(shown.start() - _LEAD_IN_CHARS, 0)
            before = ("…" if start else "") + near[start : shown.start()]
            return line(lead, before, (shown[0], f"bold {WARNING}"), near[shown.end() :])
    return lead


def _safe(text: str) -> str:
    return mask_secrets(printable(text))
