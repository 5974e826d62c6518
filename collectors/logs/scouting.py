"""Have the blocks of a large log searched before its readers come to them."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import msgpack

from collectors.logs.buffer import Skim
from collectors.logs.colours import Pieces, pieces_of
from collectors.logs.envelopes import Stream
from collectors.logs.logfile import Place
from collectors.logs.tail import Block, Tail
from collectors.scout import Scout, scout_for

Skims = dict[Stream, Skim]
_Mark = tuple[bytes, int, Place]  # a block's file, first line and end
_decode = msgpack.Decoder(tuple[_Mark, Pieces | None, Skims]).decode


class LogScout:
    """It reads the same blocks as we do. From the first one that differs, as after a rotation, we go alone."""

    def __init__(self, tail: Tail, scout: Scout) -> None:
        self._tail, self._scout = tail, scout

    def read(self, *, to_end: bool) -> tuple[Block | None, Skims]:
        report = self._scout.next_report()
        mark, pieces, skims = _decode(report) if report else (None, None, {})
        self._tail.foreseen = mark[2] if mark else None
        block = self._tail.read(to_end=to_end)
        if block is not None and mark == _mark_of(block):
            return block._replace(pieces=pieces), skims
        self.close()
        return block, {}

    def close(self) -> None:
        self._scout.close()


def log_scout(tail: Tail, skim: Callable[[Block], Skims]) -> LogScout | None:
    tail.look()
    scout = scout_for(partial(_reports, tail, skim), tail.bytes_left())
    return LogScout(tail, scout) if scout else None


def _reports(tail: Tail, skim: Callable[[Block], Skims]) -> Iterator[bytes]:
    tail.close()  # a descriptor that was inherited shares its position with the parent's
    # After the copies, it takes a second look to open the live file again.
    while block := tail.read(to_end=True) or tail.read(to_end=True):
        pieces = pieces_of(block.data)
        yield msgpack.encode((_mark_of(block), pieces, skim(block._replace(pieces=pieces))))


def _mark_of(block: Block) -> _Mark:
    return bytes(block.path), block.first_line, block.end
