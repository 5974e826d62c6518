"""Show a record's facts without the conversation in it."""

from typing import Any

from collectors.reading.loose import Fields, decode_json
from collectors.reading.names import Role, is_quoted, role_of

_MAX_DEPTH = 6
_MAX_ITEMS = 4


def summary_of(fields: Fields, depth: int = 0) -> str:
    """`name: value` for each field, with the size in place of anything that someone said."""
    has_speaker = any(role_of(key) is Role.SPEAKER for key in fields)
    return ", ".join(
        f"{key}: {_shown(value, depth, hidden=is_quoted(key) or (has_speaker and role_of(key) is Role.MESSAGE), key=key)}"
        for key, value in list(fields.items())[:40]
    )


def _shown(value: Any, depth: int, *, hidden: bool, key: str) -> str:
    if isinstance(value, str) and value[:1] in ("{", "["):
        decoded = decode_json(value)
        value = value if decoded is None else decoded
    if value is None:
        return "NULL" if depth == 0 else "null"
    if isinstance(value, str):
        is_name = not hidden and (role_of(key) is not None or len(value) <= 40)
        return value[:400] if is_name else f"({len(value):,} characters)"
    if isinstance(value, list):
        if hidden or depth >= _MAX_DEPTH:
            return f"({len(value):,} {'item' if len(value) == 1 else 'items'})"
        return f"[{', '.join(_shown(item, depth + 1, hidden=False, key=key) for item in value[:_MAX_ITEMS])}]"
    if isinstance(value, dict):
        is_envelope = not hidden or role_of(key) in (Role.REPLY, Role.BARE_OUTPUT)
        return f"{{{summary_of(value, depth + 1)}}}" if is_envelope and depth < _MAX_DEPTH else "{…}"
    return str(value)
