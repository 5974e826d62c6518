"""Take colour codes out of a block of lines."""

from collections.abc import Sequence

from collectors.patterns import lazy

_COLOUR = lazy(rb"\x1b\[[0-?]*[ -/]*[@-~]")
# Most come in pairs, around a word.
_COLOURED = lazy(rb"%s(?:([^\x1b\n]{0,80}+)%s)?" % (_COLOUR.pattern, _COLOUR.pattern))
_SAMPLE_BYTES = 16 << 10
_FEW_IN_SAMPLE = 40

Pieces = Sequence[int]  # the start and the end of each piece of text between the codes


def without_colours(data: bytes, pieces: Pieces | None = None) -> bytes:
    if pieces is None and (pieces := pieces_of(data)) is None:
        return _COLOUR.sub(b"", data)
    return b"".join(map(data.__getitem__, map(slice, pieces[::2], pieces[1::2])))


def pieces_of(data: bytes) -> Pieces | None:
    """None if there are many codes. Between few, `find` is several times as fast as a pattern."""
    if data.count(b"\x1b", 0, _SAMPLE_BYTES) > _FEW_IN_SAMPLE:
        return None
    pieces, at = [0], -1
    while (at := data.find(b"\x1b", at + 1)) >= 0:
        if coloured := _COLOURED.match(data, at):
            pieces += (at, *coloured.span(1), coloured.end()) if coloured.lastindex else (at, coloured.end())
            at = pieces[-1] - 1
    return [*pieces, len(data)]
