"""Have the blocks of a large log searched before its readers come to them."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import msgpack

from collectors.logs.buffer import Skim
from collectors.logs.envelopes import Stream
from collectors.logs.scout import scout_for
from collectors.logs.tail import Block, Tail

_MARK_BYTES = 256

Skims = dict[Stream, Skim]
_decode = msgpack.Decoder(tuple[bytes, Skims]).decode


class LogScout:
    """It reads the same blocks as we do. From the first one that differs, as after a rotation, we go alone."""

    def __init__(self, tail: Tail, skim: Callable[[Block], Skims]) -> None:
        tail.look()
        self._scout = scout_for(partial(_reports, tail, skim), tail.bytes_left())

    def skims_of(self, block: Block) -> Skims:
        """Call it for every block."""
        if self._scout is not None and (report := self._scout.next_report()) is not None:
            mark, skims = _decode(report)
            if mark == _mark_of(block):
                return skims
        self.close()
        return {}

    def close(self) -> None:
        if self._scout is not None:
            self._scout.close()


def _reports(tail: Tail, skim: Callable[[Block], Skims]) -> Iterator[bytes]:
    tail.close()  # a descriptor that was inherited shares its position with the parent's
    while block := tail.read(to_end=True) or tail.read(
        to_end=True
    ):  # after the copies, it opens the file again
        yield msgpack.encode((_mark_of(block), skim(block)))


def _mark_of(block: Block) -> bytes:
    ends = block.data[:_MARK_BYTES], block.data[-_MARK_BYTES:]
    return msgpack.encode((bytes(block.path), block.first_line, len(block.data), ends))
