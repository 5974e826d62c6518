"""What cannot be known from an agent's files, and the lines that may have been missed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from collectors.model.events import PRODUCTIVE, Event
from collectors.model.phrases import listed
from collectors.model.text import mask_secrets, one_line
from collectors.model.views import AgentView
from collectors.parse.envelopes import envelope_for
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix
from collectors.profiles.rules import Rules
from collectors.sources.logfile import LogFile, Place

RECOMMENDED_LINE = (
    '{"event": "model_call", "time": "2026-03-10T17:57:36Z", "turn": 85, "finish_reason": null, '
    '"prompt_tokens": 250334, "output_tokens": 536, "reasoning_tokens": 536, "text_chars": 0, '
    '"tool_calls": 0, "context_window": 500000, "error": null}'
)
_SEARCHED_BYTES = 4 << 20
_MAX_JUDGED = 3000
_SHOWN_LINES = 5
_SUSPICIOUS = re.compile(
    rb"(?i)error|fail|exception|warn|fatal|timed? ?out|exceed|overflow|reset|stuck|refus"
)
_VARYING = re.compile(r"\b[0-9a-f-]{8,}\b|\d+")


def blind_spots(view: AgentView) -> Iterator[str]:
    if view.hidden:
        hidden = listed(sorted(kind.words for kind in view.hidden))
        yield f"{view.harness} never records these, so they cannot be seen: {hidden}."
    good = [event for event in view.events if event.kind in PRODUCTIVE]
    if view.harness is None:
        yield from _unrecorded(view.events, good)
    if view.context.window is None:
        yield "The size of the window, so no percentage or forecast. Set context_window in the config."


def _unrecorded(events: Sequence[Event], good: Sequence[Event]) -> Iterator[str]:
    if not good:
        yield "Whether any call succeeds: no good call is on record, so nothing ends a streak of failures."
        return
    if not any(event.finish_reason for event in good):
        yield "A cut stream from a blank reply: no finish reason is on record."
    if not any(event.prompt_tokens for event in good):
        yield "How full the context is: no token counts are on record. `session` in the config gives an estimate."
    if not any(event.time for event in events):
        yield "When anything happened, or the order of lines in different files. `pm2 start --time` adds stamps."


def untaken_lines(path: Path, rules: Rules) -> list[tuple[int, str]]:
    """The commonest lines near the end of a log that look like trouble and gave no event."""
    counts: Counter[str] = Counter()
    examples: dict[str, str | None] = {}
    for line in _last_lines(path):
        body = split_supervisor_prefix(line.decode(errors="replace"))[1] if _SUSPICIOUS.search(line) else ""
        if not body or body[0].isspace() or body.startswith("Traceback"):
            continue
        text = split_own_stamp(body)[1]
        shape = _VARYING.sub("#", text[:160])
        if shape not in examples and len(examples) < _MAX_JUDGED:
            meaning = interpret_text(text, rules)
            examples[shape] = None if meaning.observation or meaning.quotes else text
        counts[shape] += examples.get(shape) is not None
    commonest = counts.most_common(_SHOWN_LINES)
    return [
        (count, one_line(mask_secrets(examples[shape] or ""), 160)) for shape, count in commonest if count
    ]


def _last_lines(path: Path) -> Iterator[bytes]:
    with suppress(OSError), closing(LogFile(path)) as file:
        file.place = Place(offset=max(file.stat().st_size - _SEARCHED_BYTES, 0) & ~1)
        envelope = None
        while data := file.read(to_end=True):
            envelope = envelope or envelope_for(data)
            for lines in envelope.open(data, 1).values():
                yield from (line[:4000] for line in lines.data.splitlines())
