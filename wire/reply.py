"""Read a reply's bytes into a tally, as they come."""

from wire import sse
from wire.dialects.dialect import Dialect
from wire.dialects.shapes import error_words, mapping, mappings, parse
from wire.tally import Tally

LARGEST_BYTES = 32 << 20  # of one frame, or of a reply that is not streamed
_OPENING_BYTES = 16
_ERROR_BYTES = 2_000
_KEEP_ALIVES = ("ping", "keepalive")
_SENTINEL = b"[DONE]"


class ReplyReader:
    def __init__(self, dialect: Dialect, tally: Tally) -> None:
        self.tally = tally
        self._dialect = dialect
        self._known = 0  # how many of its objects were of the dialect

    def _read(self, data: object) -> bool:
        fields = mapping(data)
        is_known = self._dialect.read(fields, self.tally)
        if fields.get("error") or fields.get("type") == "error":
            self.tally.error = error_words(fields.get("error") or fields)
            is_known = True
        self._known += is_known
        return is_known


class BodyReading(ReplyReader):
    """A reply that is one JSON document: an answer, an error, or Gemini's array of chunks."""

    def __init__(self, dialect: Dialect, tally: Tally) -> None:
        super().__init__(dialect, tally)
        self.body = bytearray()

    def feed(self, chunk: bytes) -> None:
        if len(self.body) < LARGEST_BYTES:
            self.body += chunk

    def close(self, status: int) -> bool:
        """Whether it was understood."""
        document = parse(bytes(self.body))
        for data in mappings(document) or [mapping(document)]:
            self._read(data)
        if status >= 400 and self.tally.error is None:
            words = error_words(document) or self.body[:_ERROR_BYTES].decode(errors="replace")
            self.tally.error = words
        return self._known > 0


class StreamReading(ReplyReader):
    """A reply in Server-Sent Events."""

    def __init__(self, dialect: Dialect, tally: Tally) -> None:
        super().__init__(dialect, tally)
        self.is_torn = False
        self._framer = sse.Framer(by_lines=dialect.streams_lines)
        self._opening = b""
        self._saw_unknown = False
        self._gave_up = False

    @property
    def progress(self) -> int:
        """Rises with every frame that says something. Keep-alives do not."""
        return self._known

    @property
    def is_foreign(self) -> bool:
        """Whether this is some other kind of stream, whose end cannot be judged."""
        return self._gave_up or (self._saw_unknown and not self._known)

    @property
    def is_cut(self) -> bool:
        """Whether it would be a cut, if it ended here."""
        return not self.is_foreign and not self.tally.is_complete

    @property
    def is_abandoned(self) -> bool:
        """Whether the sentinel came with no reply before it."""
        return self.is_cut and self.tally.saw_sentinel

    def feed(self, chunk: bytes) -> bytes:
        """Returns what a client may be given: whole frames, or all of a foreign stream."""
        if self._gave_up:
            return chunk
        self._opening += chunk[: _OPENING_BYTES - len(self._opening)]
        whole = []
        for frame in self._framer.feed(chunk):
            self._read_frame(frame)
            if not self.is_abandoned:  # a client that saw the sentinel would take it for a clean end
                whole.append(frame.raw)
        may_be_stream = self._dialect.streams_lines or sse.may_open_stream(self._opening)
        if not may_be_stream or self._framer.pending_bytes > LARGEST_BYTES:
            self._gave_up = True
            whole.append(self._framer.rest())
        return b"".join(whole)

    def close(self) -> bytes:
        """Returns what a client may be given of the last frame, if that had no end."""
        rest = self._framer.rest()
        if self.is_foreign or not rest.strip():
            return rest
        data = sse.Frame(rest).data
        if data is None and self._read(parse(rest)):
            return rest  # Gemini ends a failed stream with bare JSON
        if data is not None and (data.strip() == _SENTINEL or parse(data) is not None):
            self._read_frame(sse.Frame(rest))
            # All of it came but the blank line, without which clients would drop it.
            ending = b"" if self.is_foreign else b"\n" if rest.endswith(b"\n") else b"\n\n"
            return b"" if self.is_abandoned else rest + ending
        self.is_torn = True
        return b""

    def _read_frame(self, frame: sse.Frame) -> None:
        if not (data := frame.data):
            if frame.raw.startswith(b"{"):
                self._read(parse(frame.raw))
            return
        if data.strip() == _SENTINEL:
            self.tally.saw_sentinel = True
            return
        fields = parse(data)
        if mapping(fields).get("type") not in _KEEP_ALIVES and not self._read(fields):
            self._saw_unknown = True
