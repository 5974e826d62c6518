"""Read JSON from outside, where any field may be missing or of another type."""

import json
from typing import Any

Json = dict[str, Any]

_MAX_COUNT = 2**53


def parse(data: bytes) -> object:
    """None if it is not JSON."""
    try:
        return json.loads(data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < _MAX_COUNT else None


def error_words(error: object) -> str:
    """Providers name the cause in any of these fields."""
    if not isinstance(error, dict):
        return text(error)
    said = [str(error[key]) for key in ("code", "type", "status", "message") if error.get(key)]
    # OpenRouter says only that the provider failed, and passes its words on beside the message.
    raw = text(mapping(error.get("metadata")).get("raw"))
    return " ".join([*said, raw]).strip() if said else ""
