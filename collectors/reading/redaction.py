"""Show a record's facts without the conversation in it."""

from functools import lru_cache
from typing import Any

from msgspec import structs

from collectors.events import Evidence
from collectors.patterns import lazy
from collectors.reading import loose
from collectors.reading.names import is_quoted, role_of
from collectors.reading.roles import Role
from collectors.reading.rules import Mark, built_in_rules
from collectors.reading.speech import without_speech
from collectors.reading.wording import Wording
from collectors.text import printable, shorten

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
    has_speaker = Role.SPEAKER in map(role_of, fields)
    parts = []
    for key, value in list(fields.items())[:_MAX_FIELDS]:
        if type(value) is int:
            parts.append(f"{key}: {value}")
            continue
        hidden = is_quoted(key) or (has_speaker and role_of(key) is Role.MESSAGE and isinstance(value, str))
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
        is_name = not hidden and (role_of(key) is not None or (len(value) <= 40 and " " not in value))
        return value[:400] if is_name else f"({len(value):,} characters)"
    if isinstance(value, list):
        if hidden or depth >= _MAX_DEPTH:
            return f"({len(value):,} {'item' if len(value) == 1 else 'items'})"
        return f"[{', '.join(_shown(key, item, depth + 1, hidden=False) for item in value[:_MAX_ITEMS])}]"
    if isinstance(value, dict):
        is_envelope = not hidden or role_of(key) in (Role.REPLY, Role.BARE_OUTPUT)
        return f"{{{summary_of(value, depth + 1)}}}" if is_envelope and depth < _MAX_DEPTH else "{…}"
    return str(value)
