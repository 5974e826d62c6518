"""What cannot be known from an agent's files."""

from collections.abc import Iterator

from collectors.model.events import PRODUCTIVE
from collectors.model.phrases import listed
from collectors.model.views import AgentView

RECOMMENDED_LINE = (
    '{"event": "model_call", "time": "2026-03-10T17:57:36Z", "turn": 85, "finish_reason": null, '
    '"prompt_tokens": 250334, "output_tokens": 536, "reasoning_tokens": 536, "text_chars": 0, '
    '"tool_calls": 0, "context_window": 500000, "error": null}'
)


def blind_spots(view: AgentView) -> Iterator[str]:
    if view.hidden:
        hidden = listed(sorted(kind.words for kind in view.hidden))
        yield f"{view.harness} never records these, so they cannot be seen: {hidden}."
    if view.harness is None:
        yield from _unrecorded(view)
    if view.context.window is None:
        yield "The size of the window, so no percentage or forecast. Set context_window in the config."


def lacks_facts(view: AgentView) -> bool:
    return any(_unrecorded(view))


def _unrecorded(view: AgentView) -> Iterator[str]:
    events, good = view.events, [event for event in view.proven if event.kind in PRODUCTIVE]
    if not good and view.is_recorded:
        return
    if not good:
        yield "Whether any call succeeds: no good call is on record, so nothing ends a streak of failures."
        return
    if not any(event.finish_reason for event in good):
        yield "A cut stream from a blank reply: no finish reason is on record."
    if not any(event.prompt_tokens for event in good):
        yield "How full the context is: no token counts are on record. `session` in the config gives an estimate."
    if not any(event.time for event in events):
        yield "When anything happened, or the order of lines in different files. `pm2 start --time` adds stamps."
