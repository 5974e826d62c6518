"""An empty text shows that nothing came back only where nothing else can have held the answer."""

from functools import lru_cache
from typing import Any

from msgspec import Struct

from collectors.model.endings import ENDED_WELL, ending_of
from collectors.model.observation import STRAY_TOKENS, Draft
from collectors.model.patterns import lazy
from collectors.profiles.slots import Slot

_DECISION = lazy(r"(?i)(?:next_?)?(?:action|decision|intent)s?|should_?\w+|parsed|structured\w*")
_NAMES_A_RECORD = lazy(r"(?i)llm|model|call|chat|complet|generat|infer|resp|repl|turn|wake")


class Elsewhere(Struct):
    """The signs in one record that the answer may be somewhere other than in its text."""

    is_ollamas: bool = False  # it ends a stream, and a tool call too, with no text and `done_reason: stop`
    has_decided: bool = False  # the answer is an object, in which the text is only one field
    is_mid_thought: bool = False  # the text is the start of a reply, and breaks off inside its <think>
    went_by_count: bool = False

    def note_field(self, slot: Slot | None, key: str, value: Any) -> None:
        if slot is Slot.FINISH:
            self.is_ollamas |= key.startswith("done")
        elif _names_a_decision(key) and value not in (None, "", [], {}):
            # An audit log's `action: llm_call` only names the record.
            self.has_decided |= not (isinstance(value, str) and _NAMES_A_RECORD.search(value))

    def note_reply(self, reply: str) -> None:
        self.is_mid_thought |= "<think" in reply and "</think" not in reply

    def may_hold_answer(self, blank: Draft) -> bool:
        if blank.finish_absent or (blank.finish is not None and ending_of(blank.finish) not in ENDED_WELL):
            return False
        self.went_by_count = self.is_ollamas and (blank.tools is None or not blank.thought)
        is_last_chunk = self.went_by_count and (blank.output or 0) > STRAY_TOKENS
        return is_last_chunk or self.has_decided or self.is_mid_thought


@lru_cache(maxsize=1024)
def _names_a_decision(key: str) -> bool:
    return _DECISION.fullmatch(key) is not None
