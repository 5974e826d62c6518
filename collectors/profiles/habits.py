"""What a source usually records, which is what tells "recorded as absent" from "not recorded"."""

import re
import zlib
from functools import lru_cache

from msgspec import Struct

from collectors.model.endings import Ending, ending_of
from collectors.model.events import Kind
from collectors.model.observation import Draft, is_surely_productive
from collectors.model.patterns import lazy
from collectors.profiles.interpret import Extraction
from collectors.profiles.values import without_finish

_COUNTED = ("output", "reasoning", "text", "tools", "thought")
_MAX_LEARNED = 16
_LONG_TEXT = 40
_NOT_SHAPE = lazy(r"(?:\w+=|[{(|]).*|\d+|\b(?:None|null|undefined)\b|\W", re.DOTALL)


class Habits(Struct):
    filled: frozenset[str] = frozenset()  # the facts that have ever had a value other than zero
    finishing: frozenset[int] = frozenset()  # the shapes of record that give a finish reason and a size
    worded: frozenset[str] = frozenset()  # fields of unknown name that have held words when a call ended well

    def learn(self, meaning: Extraction) -> None:
        call = meaning.observation
        if call is None or not call.is_call:
            return
        if new := [name for name in ("finish", *_COUNTED) if name not in self.filled and getattr(call, name)]:
            self.filled = self.filled.union(new)
        # Some give a finish reason only when all is not well; then a record without one is no cut.
        if call.finish is None or (ending := ending_of(call.finish)) not in (Ending.NORMAL, Ending.TOOL):
            return
        is_whole_call = call.prompt or call.text or meaning.texts
        if (
            is_whole_call
            and len(self.finishing) < _MAX_LEARNED
            and _shape(meaning.words) not in self.finishing
        ):
            self.finishing |= {_shape(meaning.words)}
        if meaning.texts and len(self.worded) < _MAX_LEARNED and ending is Ending.NORMAL:
            self.worded |= {name for name, length in meaning.texts.items() if length}

    def apply(self, meaning: Extraction, *, is_journal: bool, before_any_finish: bool = False) -> bool:
        """Correct the observation in place. False if it adds nothing to what the source says anyway.

        `before_any_finish` is for a reader that learns ahead: no earlier record has a finish reason.
        """
        call = meaning.observation
        assert call is not None
        if self._lacks_usual_finish(meaning, call):
            call.finish_absent, call.reported_kind, call.prompt = True, None, call.prompt or call.gauge
        if not call.is_call:
            return True
        if call.reported_kind is Kind.OK and not call.has_facts and not call.prompt:
            # "Turn 5 done", after the turn's calls. A table may give a finish reason only when all is not well.
            return "output" not in self.filled and (is_journal or "finish" not in self.filled)
        if call.finish_absent and "finish" not in self.filled and (is_journal or is_surely_productive(call)):
            call.finish_absent = False
        if before_any_finish and (call.text or call.tools):  # the column may have been added since
            call.finish_absent = False
        for name in _COUNTED if is_journal else ():
            if name not in self.filled:  # a `DEFAULT 0` column that nothing fills
                setattr(call, name, None)
        if meaning.texts and call.text is None:
            self._notice_silence(call, meaning.texts)
        return True

    def _lacks_usual_finish(self, meaning: Extraction, call: Draft) -> bool:
        """JSON.stringify leaves out what is undefined, and a field that we know by its values may be null."""
        if call.has_ending or call.reported_kind not in (None, Kind.CONTEXT_SAMPLE) or not self.finishing:
            return False
        is_blank = call.text == 0 or any((meaning.texts or {}).get(name) == 0 for name in self.worded)
        is_call = call.prompt or call.gauge or call.call_id or call.thought or is_blank
        return bool(is_call) and _shape(meaning.words) in self.finishing

    def _notice_silence(self, call: Draft, texts: dict[str, int]) -> None:
        """Whatever a harness calls the answer, it is the last of its texts."""
        lengths = [length for name, length in texts.items() if name in self.worded]
        if lengths and lengths[-1] == 0:
            call.text = 0
            call.thought = call.thought or max(lengths) > _LONG_TEXT or None


@lru_cache(maxsize=256)
def _shape(words: str) -> int:
    """The same for all records that one line of code writes."""
    return zlib.crc32(_NOT_SHAPE.sub("", without_finish(words[:80])).encode(errors="replace"))
