"""Keyed hashes of a request, by which a later one is known to go on from it. They hold no text."""

import hashlib
import re
from enum import IntEnum
from itertools import accumulate

from msgspec import Struct

from wire.prompt import Author, Prompt
from wire.tally import OPENING_CHARS

_DIGITS = re.compile(r"\d+")
_TAIL_PARTS = 4
_DISTINCT_CHARS = 40  # a shorter reply, such as "Done.", may well be given in two chats
_SYSTEM_OPENING_CHARS = 16  # what follows may hold a clock, a user's name or notes
_PACKED_CHARS = 2000  # a message this long may be a whole history


class Hasher:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def of(self, *texts: str) -> str:
        data = "\0".join(texts).encode(errors="replace")
        return hashlib.blake2b(data, key=self._key, digest_size=5).hexdigest()

    def of_shape(self, text: str) -> str:
        """Alike for "wake 7 at 03:00" and "wake 8 at 03:05"."""
        return self.of(_DIGITS.sub("#", text))

    def of_reply(self, text: str) -> str | None:
        opening = text[:OPENING_CHARS].strip()
        return self.of(opening) if len(opening) >= _DISTINCT_CHARS else None


class Marks(Struct, frozen=True, array_like=True):
    """Of the history alone, but for the last four: a system prompt may change at every call."""

    parts: int
    user_parts: int
    turns: int
    size: int
    first: str
    whole: str
    stem: str  # all but the last part
    tail: tuple[str, ...]
    first_shape: str
    turn_shape: str  # of the words that opened its last turn
    packed: tuple[int, str] | None  # a length, and the hash of that much of a long last part
    user: str
    system_opening: str
    system_size: int
    has_tools: bool


class Link(IntEnum):
    """How a request goes on from an earlier one. The surest comes last."""

    NONE = 0
    QUOTES = 1  # it holds the reply, and nothing else of it
    REWORDED = 2  # the earlier one failed, and this has another last part
    OVERLAPS = 3  # as in a sliding window
    REPEATS = 4
    EXTENDS = 5


class Fingerprint:
    """One request, ready to be compared with the marks of earlier ones."""

    def __init__(self, prompt: Prompt, hasher: Hasher) -> None:
        history, self._hasher = prompt.history, hasher
        self._hashes = [hasher.of(part.author.name, part.text) for part in history]
        self._prefixes = list(accumulate(self._hashes, hasher.of, initial=""))
        self._last_text = history[-1].text if history else ""
        replies = [part.text for part in history if part.author is Author.MODEL]
        self.replies = set(filter(None, map(hasher.of_reply, replies)))
        self.has_replies = bool(replies)
        kept = len(self._last_text) * 3 // 4
        self.marks = Marks(
            parts=len(history),
            user_parts=sum(part.author is Author.USER for part in history),
            turns=len(prompt.openings),
            size=sum(part.size for part in history),
            first=self._prefixes[min(len(history), 1)],
            whole=self._prefixes[-1],
            stem=self._prefixes[max(len(history) - 1, 0)],
            tail=tuple(self._hashes[-_TAIL_PARTS:]),
            first_shape=hasher.of_shape(history[0].text) if history else "",
            turn_shape=hasher.of_shape(prompt.openings[-1].text) if prompt.openings else "",
            packed=(kept, hasher.of(self._last_text[:kept]))
            if len(self._last_text) >= _PACKED_CHARS
            else None,
            user=hasher.of(prompt.user) if prompt.user else "",
            system_opening=hasher.of(_DIGITS.sub("#", prompt.system[:200])[:_SYSTEM_OPENING_CHARS]),
            system_size=len(prompt.system),
            has_tools=bool(prompt.tool_names),
        )

    def link_to(self, earlier: Marks, *, has_failed: bool) -> Link:
        own = self.marks
        if own.whole == earlier.whole:
            return Link.REPEATS
        if earlier.parts and self._begins_with(earlier.parts, earlier.whole):
            return Link.EXTENDS
        if self._overlaps(earlier) or self._has_grown_inside(earlier):
            return Link.OVERLAPS
        is_reworded = has_failed and earlier.stem and self._begins_with(earlier.parts - 1, earlier.stem)
        return Link.REWORDED if is_reworded else Link.NONE

    def _begins_with(self, parts: int, whole: str) -> bool:
        return parts < len(self._prefixes) and self._prefixes[parts] == whole

    def _overlaps(self, earlier: Marks) -> bool:
        """Whether it holds the earlier one's last parts, as far back as it goes itself."""
        if not self.has_replies or self.marks.parts > earlier.parts + _TAIL_PARTS:
            return False
        for end in range(len(self._hashes), 0, -1):
            length = min(end, len(earlier.tail))
            if length and tuple(self._hashes[end - length : end]) == earlier.tail[-length:]:
                return True
        return False

    def _has_grown_inside(self, earlier: Marks) -> bool:
        """Some harnesses write the whole history into one message."""
        if earlier.packed is None or (self.marks.stem, self.marks.parts) != (earlier.stem, earlier.parts):
            return False
        length, hashed = earlier.packed
        return self.marks.size >= earlier.size and self._hasher.of(self._last_text[:length]) == hashed
