"""What a tap sends. Each call has a connection of its own, so one that ends with no END frame was lost.

A frame is a letter, the time in seconds as a double, a length in four bytes (both little-endian), and the payload.
"""

import struct
from enum import Enum
from typing import NamedTuple

_HEAD = struct.Struct("<cdI")


class Letter(Enum):
    HELLO = b"H"  # a process id
    REQUEST = b"Q"  # lines: the process id, the path, and `name=value` for each id header
    BODY = b"B"
    STATUS = (
        b"S"  # lines: the status; the compression; and "chunked" or the length, if DATA is as HTTP framed it
    )
    DATA = b"D"
    END = b"E"  # "done", "left", or "error" and its name


class Frame(NamedTuple):
    time: float
    letter: Letter
    payload: bytes

    @property
    def lines(self) -> list[str]:
        return self.payload.decode(errors="replace").split("\n")


def take_frames(received: bytearray) -> list[Frame]:
    """Removes the whole ones. Raises ValueError if the bytes are no frames."""
    frames, start = [], 0
    while len(received) - start >= _HEAD.size:
        letter, time, size = _HEAD.unpack_from(received, start)
        kind, end = Letter(letter), start + _HEAD.size + size
        if end > len(received):
            break
        frames.append(Frame(time, kind, bytes(received[start + _HEAD.size : end])))
        start = end
    del received[:start]
    return frames
