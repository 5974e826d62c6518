"""A turn in plain text, for a person or for an agent that has to pick up its thread."""

import textwrap
from collections.abc import Iterator

from collectors.model.events import CALLS
from collectors.model.phrases import clock, counted
from collectors.model.text import one_line, printable
from collectors.model.turn import Attempt, Turn
from collectors.turns.lookup import texts_of

_SHORT_CHARS = 1500
_AROUND_MATCH = 50


def remarks_on(turn: Turn) -> list[str]:
    remarks = {
        "No journal has this turn. This is what the logs have: no text, reasoning or tools.": turn.from_logs,
        "The journal has no turn numbers, so its turns are numbered by their place, from 1.": turn.by_place,
        f"This is the latest of {turn.namesakes + 1:,} turns with this number.": turn.namesakes,
        f"Left out: its first {counted(turn.left_out, 'attempt')}.": turn.left_out,
    }
    return [remark for remark, applies in remarks.items() if applies]


def turn_lines(agent: str, turn: Turn, *, full: bool) -> Iterator[str]:
    """The conversation is indented, so that none of it can pass for a heading."""
    yield _title(agent, turn)
    yield from remarks_on(turn)
    if turn.prompt:
        yield ""
        yield from _section("Prompt", turn.prompt)
    if not turn.attempts:
        yield "No reply is on record."
    number = turn.left_out
    for attempt in turn.attempts:
        event = attempt.event
        number += event.kind in CALLS
        lead = f"Attempt {number}" if event.kind in CALLS else "Then"
        when = "" if event.time is None else f" at {clock(event.time, seconds=True)}"
        yield f"\n{lead}{when}, {event.kind.words}: {event.reason}"
        yield from _contents(attempt, full=full)
        for evidence in event.evidence:
            yield f"From {one_line(evidence.where, 1000)}"
            yield from [textwrap.indent(evidence.text, "    ")] if turn.from_logs else []


def match_line(agent: str, turn: Turn, wanted: str) -> str:
    found = next((text for text in texts_of(turn) if wanted.casefold() in text.casefold()), "")
    start = max(found.lower().find(wanted.lower()) - _AROUND_MATCH, 0)
    nearby = one_line(found[start:], len(wanted) + 2 * _AROUND_MATCH)
    return f"{_title(agent, turn)}: {'…' if start else ''}{nearby}"


def _title(agent: str, turn: Turn) -> str:
    is_unnumbered = turn.from_logs and turn.attempts[0].event.turn is None
    parts = (
        f"{'A turn' if is_unnumbered else f'Turn {turn.number}'} of {one_line(agent)}",
        turn.session and f"session {one_line(turn.session)}",
        turn.time and clock(turn.time, 0, seconds=True),
    )
    return ", ".join(str(part) for part in parts if part)


def _contents(attempt: Attempt, *, full: bool) -> Iterator[str]:
    def short(text: str) -> str:
        if full or len(text) <= _SHORT_CHARS:
            return text
        kept = _SHORT_CHARS // 3
        gap = f"[{len(text) - 2 * kept:,} characters left out; --full shows them]"
        return f"{text[:kept]}\n{gap}\n{text[-kept:]}"

    yield from _section("Reasoning", short(attempt.reasoning or ""))
    yield from _section("Text", attempt.text or "")
    for tool in attempt.tools:
        yield from _section(
            f"Tool call, {one_line(tool.name)}", short(tool.arguments) or "(no arguments on record)"
        )
        yield from _section(
            "Result", "(none on record)" if tool.result is None else short(tool.result) or "(empty)"
        )
    yield from _section("Error", short(attempt.error or ""))


def _section(heading: str, text: str) -> list[str]:
    return [f"{heading}:", textwrap.indent(printable(text), "    ")] if text else []
