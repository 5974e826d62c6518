"""Small jobs on the bytes of a transcript."""

import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec

# A number of tokens. One that the history could not store makes its line a damaged one.
Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 50)]

_MAX_MENDS = 400
_LATEST_YEAR = 3000


def bytes_of(path: Path, size: int, *, from_end: bool = False) -> bytes:
    """The start or the end of a file; nothing if it cannot be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO must not make us wait
        try:
            return os.pread(descriptor, size, max(os.fstat(descriptor).st_size - size, 0) if from_end else 0)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def strings_under(key: str, data: bytes) -> Iterator[str]:
    """The strings under a key in some JSON, which may be cut off. Quoted JSON is escaped: no match."""
    for found in _string_under(key).finditer(data):
        try:
            yield msgspec.json.decode(found[1], type=str)
        except ValueError:
            continue


def string_under(key: str, data: bytes) -> str | None:
    return next(strings_under(key, data), None)


@cache
def _string_under(key: str) -> re.Pattern[bytes]:
    return re.compile(b'"' + key.encode() + rb'": ?("(?:[^"\\\n]|\\.){1,4096}")')


def moment_of(stamp: str | None) -> float | None:
    try:
        moment = datetime.fromisoformat(stamp or "")
    except ValueError:
        return None
    if not 1970 < moment.year < _LATEST_YEAR:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def text_in(raw: msgspec.Raw) -> str:
    """What a string says, or a list of content blocks; anything else stays JSON. For whole turns only."""
    value = msgspec.json.decode(raw) if raw else None
    if isinstance(value, list) and all(isinstance(block, dict) for block in value):
        return "\n".join(str(block.get("text", f"[{block.get('type', 'data')}]")) for block in value)
    return value if isinstance(value, str) else "" if value is None else bytes(raw).decode()


class _Typed(msgspec.Struct):
    type: str = ""


def type_of(line: bytes) -> str:
    """For a record that is JSON, but not of the shape that its reader expects."""
    return msgspec.json.decode(line, type=_Typed).type


def mended(line: bytes) -> tuple[bytes | None, bool]:
    """The whole record that ends a line which did not decode, and whether nothing else was on the line.

    JavaScript writes half an emoji as a lone surrogate, and a writer that was killed leaves half a record,
    to which the next one is joined.
    """
    text = line.strip(b"\0 \r\n").decode(errors="replace")
    starts = (found.start() for found in re.finditer(r'\{"', text))
    for _, start in zip(range(_MAX_MENDS), starts, strict=False):
        try:
            record = json.loads(text[start:], parse_constant=lambda _: None)
            return json.dumps(record, ensure_ascii=False).encode(errors="replace"), start == 0
        except ValueError:
            continue
        except RecursionError:
            break
    return None, False
