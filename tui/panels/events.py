"""Events as rows, as a strip, as counters and as evidence."""

import re
from collections.abc import Callable

from textual.content import Content

from collectors.model.events import CALLS, STUCK_THINKING, Event, Kind
from collectors.model.phrases import clock, listed
from collectors.model.text import printable
from collectors.model.views import AgentView
from tui.look import (
    ACCENT,
    BLANK,
    BOLD,
    DOT,
    FAINT,
    KIND_MARKS,
    MUTED,
    WARNING,
    Mark,
    joined,
    line,
    marked,
    wrapped,
)

UNSEEN = "cannot be seen"
_STREAK_KINDS = {
    "overflow": {Kind.CONTEXT_OVERFLOW},
    "reasoning": STUCK_THINKING,
    "cut": {Kind.PREMATURE_END},
    "resets": {Kind.CONTEXT_RESET},
    "exits": {Kind.PROCESS_EXIT},
}


def mark_of(kind: Kind) -> Mark:
    return KIND_MARKS.get(kind, KIND_MARKS[Kind.UNKNOWN])


def time_of(event: Event, now: float) -> str:
    return "" if event.time is None else clock(event.time, now, seconds=True)


def matcher(query: str, now: float) -> Callable[[Event], bool]:
    """Every word must begin a word of the event, so "ok" does not find "tokens"; "-word" must not."""
    terms = []
    for word in query.split():
        unwanted = word.startswith("-")
        if stem := word[unwanted:]:
            terms.append((re.compile(rf"(?<![^\W_]){re.escape(stem)}", re.IGNORECASE), unwanted))

    def matches(event: Event) -> bool:
        facts = (event.kind, event.kind.words, event.reason, event.model, event.session, time_of(event, now))
        text = " ".join(filter(None, (*facts, *(event.tools or ())))) + (
            " subagent" if event.subagent else ""
        )
        text += " cut" if event.kind is Kind.PREMATURE_END else ""  # the verdict's and the streak's word
        text += " guess" if event.is_guess else ""
        text += "" if event.turn is None else f" turn {event.turn}"
        return all(bool(pattern.search(text)) != unwanted for pattern, unwanted in terms)

    return matches


def is_unseen(view: AgentView, streak: str, count: int) -> bool:
    """Whether a count of 0 means nothing, because the harness does not record such calls."""
    return not count and view.hidden >= _STREAK_KINDS[streak]


def blind_spots(view: AgentView, width: int) -> list[Content]:
    if not view.hidden:
        return []
    kinds = listed([kind.words for kind in Kind if kind in view.hidden])
    said = f"{view.harness or 'Its harness'} does not record these, so they {UNSEEN}: {kinds}."
    return marked(("○", MUTED), said, width)


def streak_counters(view: AgentView) -> Content:
    in_a_row: dict[str, int] = {name: getattr(view.streaks, name) for name in _STREAK_KINDS}
    counters = [(f"{name} {count:,}", f"bold {WARNING}") for name, count in in_a_row.items() if count]
    return line("in a row: ", joined(DOT, counters)) if counters else BLANK


def call_count(view: AgentView) -> int:
    return sum(count for kind, count in view.counts.items() if kind in CALLS)


def kind_counts(view: AgentView) -> Content:
    """The commonest first. It doubles as the strip's legend."""
    counts = sorted(view.counts.items(), key=lambda item: -item[1])
    return joined("   ", (line(mark_of(kind), f" {count:,} ", (kind.words, MUTED)) for kind, count in counts))


def _facts(event: Event) -> list[str]:
    sizes = {
        "prompt": event.prompt_tokens,
        "cached": event.cached_tokens,
        "output": event.output_tokens,
        "reasoning": event.reasoning_tokens,
    }
    names = {"finish reason": event.finish_reason, "model": event.model, "session": event.session}
    return [
        *(f"{name} {size:,} tokens" for name, size in sizes.items() if size is not None),
        *(f"{name} {value}" for name, value in names.items() if value),
        *(["subagent"] if event.subagent else []),
    ]


def _place(event: Event, now: float) -> list[str]:
    return [*filter(None, [time_of(event, now)]), *([] if event.turn is None else [f"turn {event.turn}"])]


def evidence_lines(event: Event, width: int, now: float) -> list[Content]:
    symbol, style = mark_of(event.kind)
    lines = [joined(DOT, [(f"{symbol} {event.kind.words}", f"bold {style}"), *_place(event, now)])]
    lines += wrapped(line((event.reason, BOLD)), width, "  ")
    if facts := _facts(event):
        lines += wrapped(line((" · ".join(facts), MUTED)), width, "  ")
    for evidence in event.evidence:
        lines += [BLANK, *wrapped(line((evidence.where, ACCENT)), width, "  ")]
        for quoted in evidence.text.split("\n"):
            lines += [line(("  │ ", FAINT), piece) for piece in line(quoted).fold(max(width - 4, 4))]
    if not event.evidence:
        lines += [BLANK, line(("  No line or row was kept for this event.", MUTED))]
    return lines


def evidence_text(event: Event) -> str:
    """For the clipboard: nothing is wrapped, and the date is always there."""
    head = ", ".join([event.kind.words, *_place(event, now=0)])
    lines = [f"{head}: {event.reason}", *filter(None, [", ".join(_facts(event))])]
    for evidence in event.evidence:
        lines += [evidence.where, *(f"    {quoted}" for quoted in evidence.text.split("\n"))]
    return printable("\n".join(lines))
