"""Show a record's facts without the conversation in it."""

import re
from functools import lru_cache
from typing import Any

from msgspec import structs

from collectors.model.events import Evidence
from collectors.model.patterns import lazy
from collectors.model.text import printable, shorten
from collectors.parse import fields as loose
from collectors.profiles.names import is_quoted, slot_of
from collectors.profiles.rules import Mark, built_in_rules
from collectors.profiles.slots import Slot
from collectors.profiles.wording import Wording

_MAX_DEPTH = 6
_MAX_ITEMS = 4
_MAX_FIELDS = 40
_STORED_CHARS = 400
_REMEMBERED = 4096
_KEY_BEFORE_WORDS = lazy(r"""(\w+)\\?["']? ?[:=] ?(?![ \d(]|(?i:null|none|undefined|true|false)\b)""")
_GAPS = lazy(r"(?:\s*,)+\s*(?=[,}])|\s+")
_clean_words: set[tuple[bytes, bool]] = set()


def summary_of(fields: loose.Fields, depth: int = 0) -> str:
    """`name: value` for each field, with the size in place of anything that someone said."""
    has_speaker = Slot.SPEAKER in map(slot_of, fields)
    parts = []
    for key, value in list(fields.items())[:_MAX_FIELDS]:
        if type(value) is int:
            parts.append(f"{key}: {value}")
            continue
        hidden = is_quoted(key) or (has_speaker and slot_of(key) is Slot.MESSAGE and isinstance(value, str))
        parts.append(f"{key}: {_shown(key, value, depth, hidden=hidden)}")
    return ", ".join(parts)


def for_storage(evidence: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
    return tuple(
        structs.replace(one, text=_stored(one.text, is_row=one.table is not None)) for one in evidence
    )


def _stored(text: str, *, is_row: bool) -> str:
    """Where a text had nothing to leave out, neither has one that differs from it only in its digits."""
    words = text.encode("utf-8", "replace").translate(None, b"0123456789"), is_row
    if words in _clean_words and len(text) <= _STORED_CHARS:
        return text
    if (stored := _redacted(text, is_row=is_row)) == text:
        if len(_clean_words) >= _REMEMBERED:
            _clean_words.clear()
        _clean_words.add(words)
    return stored


@lru_cache(maxsize=_REMEMBERED)
def _redacted(text: str, *, is_row: bool) -> str:
    """A row's evidence is a summary already; a line's is the line."""
    if is_row:
        return shorten(without_speech(text), _STORED_CHARS)
    fields = loose.decode_json(text) if text[:1] == "{" else None
    own_words = loose.parse(printable(summary_of(fields)) if isinstance(fields, dict) else text, is_quoted)[1]
    wording = Wording(own_words, built_in_rules())
    if wording.has(Mark.QUOTE):
        own_words = wording.cut_at(Mark.QUOTE)[0] + "…"
    # What is left has no closing quote, or no quotes at all, so there is no telling where it ends.
    for key in _KEY_BEFORE_WORDS.finditer(own_words):
        if is_quoted(key[1]):
            own_words = own_words[: key.end()] + "…"
            break
    own_words = without_speech(own_words)
    return shorten(_GAPS.sub(lambda gap: " " if gap[0].isspace() else "", own_words), _STORED_CHARS)


def _shown(key: str, value: Any, depth: int, *, hidden: bool) -> str:
    value = loose.unpacked(value)
    if value is None:
        return "NULL" if depth == 0 else "null"
    if isinstance(value, str):
        is_name = not hidden and (slot_of(key) is not None or (len(value) <= 40 and " " not in value))
        return value[:400] if is_name else f"({len(value):,} characters)"
    if isinstance(value, list):
        if hidden or depth >= _MAX_DEPTH:
            return f"({len(value):,} {'item' if len(value) == 1 else 'items'})"
        return f"[{', '.join(_shown(key, item, depth + 1, hidden=False) for item in value[:_MAX_ITEMS])}]"
    if isinstance(value, dict):
        is_envelope = not hidden or slot_of(key) in (Slot.REPLY, Slot.BARE_OUTPUT)
        return f"{{{summary_of(value, depth + 1)}}}" if is_envelope and depth < _MAX_DEPTH else "{…}"
    return str(value)


_LOOK_BACK_CHARS = 80
# An excerpt may end before the closing mark.
_QUOTATION = lazy(
    r"""(?sx) (?: (?<!\w) | (?<=\b[bfru]) )
        (?: "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.|'(?=\w))*+'? | `[^`]*+`? | “[^”]*+”? | «[^»]*+»? )"""
)
_CLOSING_MARKS = {"“": "”", "«": "»"}
_KEY_AT_END = lazy(r"""([\w.]+)["']? ?[:=(] ?$""")
_FAILURE = lazy(r"(?i:err(?:or)?|exception)[\"']? ?[:=({]|(?<![\w=.,])[45]\d\d\b")
_FAILURE_AT_END = lazy(rf"(?:{_FAILURE.pattern})[ :-]*$")
_ARROW = lazy(r"(?:->|→)\s*")
_FIGURES = lazy(
    r"""(?ix) (?: (?: [\w.]+= [^\s,]* | \w+_\w+:\ [^\s,]+ | ~?\d[\d,.]*(?:[km%]|m?s)?(?!\w)
                    | (?:tokens?|messages|stop|length|ok|end_turn|max_tokens|tool_use|tool_calls)\b )
                | [\s,;|/()\[\]{}] )*+"""
)
_ENDING = lazy(r"(?i)(?:finish|stop)[_ ]?(?:reason|=)")


def without_speech(text: str) -> str:
    return _cut_after_arrow(_QUOTATION.sub(_kept_of, text))


def _kept_of(quotation: re.Match[str]) -> str:
    opening = quotation[0][0]
    closing = _CLOSING_MARKS.get(opening, opening)
    words = quotation[0][1:].removesuffix(closing)
    if words.isascii() and not re.search(r"\s|\\n", words):  # some scripts put no spaces between words
        return quotation[0]
    before = quotation.string[max(quotation.start() - _LOOK_BACK_CHARS, 0) : quotation.start()]
    if not _is_own(words, before):
        return f"{opening}…{closing}"
    # An error may quote the request in its turn.
    return opening + _QUOTATION.sub(_kept_of, words.replace(f"\\{closing}", closing)) + closing


def _is_own(words: str, before: str) -> bool:
    """Whether the program or the provider is speaking."""
    key = _KEY_AT_END.search(before)
    slot = slot_of(key[1]) if key else None
    if key is None or slot is None:
        return _FAILURE_AT_END.search(before) is not None
    if slot is Slot.MESSAGE:
        return _FAILURE.search(before) is not None or _tells_an_event(words)
    return not is_quoted(key[1]) and slot not in (Slot.DELTA, Slot.GAUGE, Slot.SKIPPED, Slot.LABEL)


def _cut_after_arrow(text: str) -> str:
    for arrow in _ARROW.finditer(text):
        figures = _FIGURES.match(text, arrow.end())
        assert figures is not None
        rest = _ARROW.split(text[figures.end() :], maxsplit=1)[0]
        # What follows a call's ending is its reply, even one that speaks of an error.
        is_outcome = _tells_an_event(rest) and not _ENDING.search(text, 0, figures.end())
        if rest and not is_outcome:
            return text[: figures.end()] + "…"
    return text


def _tells_an_event(words: str) -> bool:
    return bool(built_in_rules().events.matching(words.encode(errors="replace")))
