"""Notice what is too deep or too long to be read in full, so that it is not passed over in silence."""

from collectors.logs.buffer import LineBuffer
from collectors.logs.prefixes import is_continuation

_STRETCH_BYTES = 64 << 10
_TOO_DEEP = 2000  # levels opened within one stretch


def too_deep(data: bytes) -> int | None:
    """How many lines come before one that is nested too deeply. Only long lines are looked into."""
    for start in range(0, len(data) - _STRETCH_BYTES, _STRETCH_BYTES):
        if data.find(b"\n", start, start + _STRETCH_BYTES) < 0:
            stretch = data[start : start + _STRETCH_BYTES]
            if sum(map(stretch.count, b"{[")) - sum(map(stretch.count, b"}]")) > _TOO_DEEP:
                return data.count(b"\n", 0, start)
    return None


def was_cut_short(buffer: LineBuffer) -> bool:
    """A reader holds its last record back, unless that has run on for too many lines."""
    data = buffer.data
    return bool(data) and buffer.start == len(data) and is_continuation(data, data.rfind(b"\n", 0, -1) + 1)
