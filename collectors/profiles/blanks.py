"""An empty text shows that nothing came back only where nothing else can have held the answer."""

from collections.abc import Sequence
from typing import Any

from collectors.model.endings import ENDED_WELL, ending_of
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.parse.fields import Fields

_DECISION = lazy(r"(?i)(?:next_?)?(?:action|decision|intent)s?|should_?\w+|parsed|structured\w*")
_NAMES_A_RECORD = lazy(r"(?i)llm|model|call|chat|complet|generat|infer|resp|repl|turn|wake")


def has_answer_elsewhere(blank: Draft, objects: Sequence[Fields], reply: str) -> bool:
    """The answer is an object in which the text is only one field, or `reply` is cut off inside its <think>."""
    is_mid_thought = "<think" in reply and "</think" not in reply
    has_decided = any(_is_decision(str(key), value) for fields in objects for key, value in fields.items())
    return _ended_well(blank) and (is_mid_thought or has_decided)


def may_be_last_chunk(blank: Draft, objects: Sequence[Fields]) -> bool:
    """Ollama ends a stream, and a tool call too, with no text and `done_reason: stop`."""
    is_ollamas = any("done_reason" in fields or "doneReason" in fields for fields in objects)
    return is_ollamas and _ended_well(blank) and (blank.tools is None or not blank.thought)


def _ended_well(call: Draft) -> bool:
    return not call.finish_absent and (call.finish is None or ending_of(call.finish) in ENDED_WELL)


def _is_decision(key: str, value: Any) -> bool:
    """As in `action: wait`. An audit log's `action: llm_call` only names the record."""
    if value in (None, "", [], {}) or not _DECISION.fullmatch(key):
        return False
    return not (isinstance(value, str) and _NAMES_A_RECORD.search(value))
