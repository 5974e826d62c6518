"""Take single values from a harness's settings. The files hold API keys too, so none of the text is kept."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec

from collectors.harnesses.transcripts.records import bytes_of

T = TypeVar("T")
_MAX_BYTES = 16 << 20


def setting(path: Path, extract: Callable[[bytes], T]) -> T | None:
    """What `extract` finds in the file as it is now; None if it is missing or broken."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    found: T | None = _extracted(path, extract, status.st_size, status.st_mtime_ns)
    return found


def loose_json(text: bytes, shape: type[T]) -> T:
    """JSON with comments and trailing commas."""
    import json5

    return msgspec.convert(json5.loads(text), shape)


def loose_yaml(text: bytes, shape: type[T]) -> T:
    import yaml

    try:
        return msgspec.convert(yaml.safe_load(text), shape, strict=False)
    except yaml.YAMLError:
        raise ValueError from None  # its message quotes the file


@lru_cache(maxsize=256)
def _extracted(path: Path, extract: Callable[[bytes], T], size: int, _written_ns: int) -> T | None:
    try:
        return extract(bytes_of(path, min(size, _MAX_BYTES)))
    except (ValueError, RecursionError):
        return None
