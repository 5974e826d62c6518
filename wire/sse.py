"""Split a stream of Server-Sent Events into frames, keeping every byte.

It works on bytes, because text splitters also break lines at characters that JSON strings may hold.
The frames and `rest`, joined, are always what was fed.
"""

import json
import re
from typing import Any, NamedTuple

_BOM = b"\xef\xbb\xbf"
_BLANK_LINE = re.compile(rb"(?:\r\n|\n|\r(?!\n)){2}")
_LINE_END = re.compile(rb"\n")
_SPARE_LINE_ENDS = re.compile(rb"[\r\n]+")
_LONGEST_BLANK_LINE = 4
_FIELDS = (b"data:", b"event:", b"id:", b"retry:", b":")


class Frame(NamedTuple):
    raw: bytes

    @property
    def data(self) -> bytes | None:
        """None for a frame without any, such as a comment."""
        lines = self.raw.removeprefix(_BOM).splitlines()
        found = [line[5:].removeprefix(b" ") for line in lines if line.startswith(b"data:")]
        return b"\n".join(found) if found else None


class Framer:
    def __init__(self, *, by_lines: bool = False) -> None:
        """`by_lines` is for JSON lines, each of which is a frame."""
        self._pending = bytearray()
        self._frame_end = _LINE_END if by_lines else _BLANK_LINE

    @property
    def pending_bytes(self) -> int:
        return len(self._pending)

    def feed(self, chunk: bytes) -> list[Frame]:
        pending, frames, start = self._pending, [], 0
        searched = max(len(pending) - _LONGEST_BLANK_LINE, 0)
        pending += chunk
        # A chunk may end between CR and LF, and that LF must not wait for the next frame.
        while end := _SPARE_LINE_ENDS.match(pending, start) or self._frame_end.search(
            pending, max(start, searched)
        ):
            frames.append(Frame(bytes(pending[start : end.end()])))
            start = end.end()
        del pending[:start]
        return frames

    def rest(self) -> bytes:
        """Take the start of a frame whose end has not come. After a clean close there is none."""
        rest, self._pending = bytes(self._pending), bytearray()
        return rest


def may_open_stream(opening: bytes) -> bool:
    """Whether events can begin with these bytes, whatever the content type claims."""
    start = opening.removeprefix(_BOM).lstrip()
    return _BOM.startswith(opening) or any(field.startswith(start[: len(field)]) for field in _FIELDS)


def encode(data: dict[str, Any], event: str | None) -> bytes:
    return ((f"event: {event}\n" if event else "") + f"data: {json.dumps(data)}\n\n").encode()
