"""An empty text shows that nothing came back only where nothing else can have held the answer."""

from collections.abc import Sequence
from typing import Any

from collectors.model.endings import ENDED_WELL, ending_of
from collectors.model.observation import STRAY_TOKENS, Draft
from collectors.model.patterns import lazy
from collectors.parse.fields import Fields

_DECISION = lazy(r"(?i)(?:next_?)?(?:action|decision)s?|parsed|structured\w*")
_CHOICE_TO_SPEAK = lazy(r"(?i)should_?(?:reply|respond|speak|post|send)")
_NAMES_A_RECORD = lazy(r"(?i)llm|model|call|chat|complet|generat|infer|resp|repl|turn|wake")
_FEWEST_CHARS_A_TOKEN = 2


def may_have_answer_elsewhere(blank: Draft, objects: Sequence[Fields], reply: str) -> bool:
    """Going by the record's words. `has_tokens_for_an_answer` says whether its count bears that out."""
    if blank.finish_absent or (blank.finish is not None and ending_of(blank.finish) not in ENDED_WELL):
        return False
    is_cut_in_thought = "<think" in reply and "</think" not in reply
    has_decided = any(_is_decision(str(key), value) for fields in objects for key, value in fields.items())
    return is_cut_in_thought or has_decided or any(_may_be_last_chunk(blank, fields) for fields in objects)


def has_tokens_for_an_answer(blank: Draft, reply: str) -> bool:
    """More than `reply` accounts for. Ollama gives no count for an empty reply."""
    if blank.output is None:
        return blank.finish is None or bool(blank.thought)
    return blank.output > STRAY_TOKENS + len(reply) // _FEWEST_CHARS_A_TOKEN


def _may_be_last_chunk(blank: Draft, fields: Fields) -> bool:
    """Ollama ends a stream with no text and `done_reason: stop`, and in a chat a tool call too."""
    may_have_tools = blank.tools is None and "response" not in fields
    return ("done_reason" in fields or "doneReason" in fields) and (may_have_tools or not blank.thought)


def _is_decision(key: str, value: Any) -> bool:
    """As in `action: wait`. An audit log's `action: llm_call` only names the record."""
    if isinstance(value, bool):
        return _CHOICE_TO_SPEAK.fullmatch(key) is not None
    is_named = bool(value) and _DECISION.fullmatch(key) is not None
    return is_named and not (isinstance(value, str) and _NAMES_A_RECORD.search(value))
