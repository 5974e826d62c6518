"""What a source usually records, which is what tells "recorded as absent" from "not recorded"."""

import re
import zlib

from msgspec import Struct

from collectors.classify import is_surely_productive
from collectors.events import Kind
from collectors.reading.interpret import Meaning

_COUNTED = ("output", "reasoning", "text", "tools", "thought")
_MAX_SHAPES = 16
_FIELDS_ON = re.compile(r"(?:\w+=|[{(|]).*|\d+", re.DOTALL)


class Habits(Struct):
    filled: frozenset[str] = frozenset()  # the facts that have ever had a value other than zero
    finishing: frozenset[int] = frozenset()  # the shapes of record that give a finish reason beside the usage

    def learn(self, meaning: Meaning) -> None:
        call = meaning.sighting
        if call is None or not call.is_call:
            return
        if new := [name for name in ("finish", *_COUNTED) if getattr(call, name) and name not in self.filled]:
            self.filled = self.filled.union(new)
        if call.finish and call.prompt and len(self.finishing) < _MAX_SHAPES:
            self.finishing |= {_shape(meaning)}

    def apply(self, meaning: Meaning, *, is_journal: bool) -> bool:
        """Correct the sighting in place. False if it adds nothing to what the source says anyway."""
        call = meaning.sighting
        assert call is not None
        if not call.is_call:
            return True
        if call.claim is Kind.OK and not call.has_facts and not is_journal:
            return not self.filled & {"finish", "output"}  # "turn 5 done", after the turn's calls
        if call.finish is None and call.claim is None and call.prompt and _shape(meaning) in self.finishing:
            call.finish_absent = True  # JSON.stringify leaves out what is undefined
        if call.finish_absent and "finish" not in self.filled and (is_journal or is_surely_productive(call)):
            call.finish_absent = False
        if is_journal:
            for name in _COUNTED:
                if name not in self.filled:  # a `DEFAULT 0` column that nothing fills
                    setattr(call, name, None)
        return True


def _shape(meaning: Meaning) -> int:
    """The same for all records that one line of code writes."""
    return zlib.crc32(_FIELDS_ON.sub("", meaning.words[:80]).encode(errors="replace"))
