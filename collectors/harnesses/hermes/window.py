"""The size of a model's window, from the two YAML files in which Hermes may have it."""

import re
from pathlib import Path

from collectors.harnesses.settings import setting

_MODEL_SECTION = re.compile(rb"(?m)^model:[^\n]*\n((?:(?:[ \t#][^\n]*)?\r?\n)*)")
_DEFAULT = re.compile(rb"(?m)^ {1,4}default: *['\"]?([^\s'\"#]+)")
_LENGTH = re.compile(rb"(?m)^ {1,4}context_length: *['\"]?(\d[\d_]{0,12})['\"]? *(?:#|\r?$)")
_CACHED = re.compile(rb"(?m)^ +['\"]?([^\s@'\"]+)@\S+: *(\d{1,12})\s*$")


def window_of(home: Path, model: str | None) -> int | None:
    default, length = setting(home / "config.yaml", _configured) or (None, None)
    # A fallback model has a window of its own. Hermes may drop or add the vendor's prefix.
    if length and (not (default and model) or default.rpartition("/")[2] == model.rpartition("/")[2]):
        return length
    return (setting(home / "context_length_cache.yaml", _cached) or {}).get(model or "")


def _configured(text: bytes) -> tuple[str | None, int | None]:
    section = _MODEL_SECTION.search(text + b"\n")
    default, length = (pattern.search(section[1] if section else b"") for pattern in (_DEFAULT, _LENGTH))
    return default[1].decode() if default else None, int(length[1]) if length else None


def _cached(text: bytes) -> dict[str, int]:
    return {model.decode(): int(length) for model, length in _CACHED.findall(text)}
