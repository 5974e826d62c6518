"""One tapped call: gather its reply, and say how it ended."""

from contextlib import suppress
from dataclasses import replace

import h11

from wire import sse
from wire.dialects.dialect import Ask, Dialect
from wire.encoding import Decoder
from wire.record import Attempt, Break
from wire.recorder.frames import Frame
from wire.reply import LARGEST_BYTES, BodyReading, StreamReading
from wire.tally import Tally

LOST = "lost"


class Exchange:
    def __init__(self, dialect: Dialect, ask: Ask, attempt: Attempt) -> None:
        self.attempt = attempt
        self.last_heard_at = attempt.started_at
        self._dialect, self._ask = dialect, ask
        self._encoding = self._framing = ""
        self._received = bytearray()

    def begin_reply(self, frame: Frame) -> None:
        status, self._encoding, self._framing = frame.lines
        self.attempt.status = int(status)
        self.attempt.first_byte_at = self.last_heard_at = frame.time

    def add(self, frame: Frame) -> None:
        self.last_heard_at = frame.time
        if len(self._received) < LARGEST_BYTES:
            self._received += frame.payload

    def judged(self, how: str) -> Attempt:
        """As it stands. `how` is the tap's last word, or `LOST`."""
        attempt = replace(self.attempt, tally=Tally(self._ask.choices))
        stopped_short = {"left": Break.LEFT, LOST: Break.LOST}.get(how)
        if attempt.status is None:
            attempt.broke = stopped_short or Break.NO_REPLY
            return attempt
        body, is_whole = _unframed(bytes(self._received), self._framing)
        decoder = Decoder(self._encoding.strip().lower())
        self._read(attempt, decoder.decode(body), lasted=how == "done" if is_whole is None else is_whole)
        if not decoder.is_able or len(self._received) >= LARGEST_BYTES:
            attempt.understood, attempt.broke = False, None
        elif stopped_short and not (is_whole or attempt.tally.is_complete):
            attempt.broke = stopped_short
            attempt.understood = True
        return attempt

    def _read(self, attempt: Attempt, body: bytes, *, lasted: bool) -> None:
        is_stream = self._dialect.streams_lines or sse.may_open_stream(body[:16])
        if attempt.status == 200 and is_stream and (body or self._ask.streams) and self._may_stream(body):
            stream = StreamReading(self._dialect, attempt.tally)
            stream.feed(body)
            stream.close()
            attempt.judge_stream(stream, lasted=lasted)
        else:
            document = BodyReading(self._dialect, attempt.tally)
            document.feed(body)
            is_of_dialect = document.close(attempt.status or 0)
            attempt.judge_body(is_of_dialect=is_of_dialect, streams=self._ask.streams, lasted=lasted)

    def _may_stream(self, body: bytes) -> bool:
        return self._ask.streams or not body.startswith(b"{")


def _unframed(received: bytes, framing: str) -> tuple[bytes, bool | None]:
    """The body, and whether all of it came, if its framing tells."""
    if framing != "chunked":
        return received, len(received) >= int(framing) if framing else None
    connection = h11.Connection(h11.CLIENT)
    connection.send(h11.Request(method="POST", target="/", headers=[("host", "provider")]))
    connection.receive_data(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + received)
    chunks = []
    with suppress(h11.ProtocolError):
        while isinstance(event := connection.next_event(), h11.Response | h11.Data):
            chunks += [bytes(event.data)] if isinstance(event, h11.Data) else []
    return b"".join(chunks), connection.their_state in (h11.DONE, h11.MUST_CLOSE)
