"""One call to a model: ask, relay, and ask again while the client has been given nothing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass, replace

from collectors.model.call_record import CallRecord
from collectors.model.phrases import counted
from wire.conversations import CONVERSATION_HEADERS, SUBAGENT_HEADERS
from wire.dialects.dialect import Dialect
from wire.dialects.shapes import mapping, parse
from wire.encoding import Decoder
from wire.guard.client import Client, ClientLeft
from wire.guard.headers import value_of
from wire.guard.hold import Hold
from wire.guard.limits import Limits
from wire.guard.relay import relay_held, relay_untouched
from wire.guard.upstream import Broken, Reply, Upstream
from wire.observer import Observer
from wire.record import Attempt, Break
from wire.reply import BodyReading, StreamReading
from wire.tally import Tally
from wire.under_way import UnderWay

_STREAMS = ("text/event-stream", "application/x-ndjson")
# OpenAI's and Anthropic's SDKs obey it. Their own retries would multiply the guard's.
_DO_NOT_RETRY = (b"x-should-retry", b"false")


@dataclass(frozen=True, slots=True)
class Setup:
    upstream: Upstream
    limits: Limits
    observe: bool
    observer: Observer
    under_way: UnderWay
    on_record: Callable[[CallRecord], None]

    def no_reply(self, error: Broken) -> str:
        return f"turnwatch guard: connection error: no reply from {self.upstream.host} ({error})"


class Call:
    def __init__(
        self, setup: Setup, client: Client, dialect: Dialect, body: bytes | AsyncIterator[bytes]
    ) -> None:
        self._setup, self._client, self._dialect, self._body = setup, client, dialect, body
        self._asked_at = time.monotonic()
        decoder = Decoder(value_of(client.headers, b"content-encoding"))
        fields = mapping(parse(decoder.decode(body))) if isinstance(body, bytes) else {}
        self._ask = dialect.ask(client.path, fields)
        ids = {
            name: value_of(client.headers, name.encode()) for name in CONVERSATION_HEADERS + SUBAGENT_HEADERS
        }
        self._request = setup.observer.request(fields, ids, time.time())
        can_repeat = isinstance(body, bytes) and self._ask.repeatable and not setup.observe
        self._limits = setup.limits if can_repeat else replace(setup.limits, attempts=1, hold_s=0)
        self._headers = [(name, value) for name, value in client.headers if name != b"accept-encoding"]
        self._headers.append((b"accept-encoding", b"identity"))

    async def run(self) -> None:
        for number in range(1, self._limits.attempts + 1):
            tally = Tally(self._ask.choices)
            attempt = Attempt(number, self._dialect.name, self._ask.model, time.time(), tally, self._request)
            self._setup.under_way.add(attempt)
            try:
                pause_s = await self._make(attempt)
            except (asyncio.CancelledError, ClientLeft):
                # Many clients hang up as soon as they have the finish reason.
                attempt.broke = None if attempt.tally.is_complete else Break.LEFT
                raise
            finally:
                if attempt.understood:
                    self._setup.on_record(self._setup.observer.record(attempt, time.time())[0])
                self._setup.under_way.remove(attempt)
            if pause_s is None:
                return
            await asyncio.sleep(pause_s)

    def _waited_s(self) -> float:
        return time.monotonic() - self._asked_at

    async def _send(self) -> Reply:
        client = self._client
        # A reply that is not streamed sends its headers only when it is whole.
        wait_s = self._limits.wait_for_headers_s(self._waited_s()) if self._ask.streams else None
        try:
            async with asyncio.timeout(wait_s):
                return await self._setup.upstream.send(
                    client.method, client.path, client.query, self._headers, self._body
                )
        except TimeoutError:
            raise Broken(f"silent for {wait_s:g} s") from None

    async def _make(self, attempt: Attempt) -> float | None:
        """Returns the pause before the next attempt, or None once the client has been answered."""
        client, setup = self._client, self._setup
        try:
            reply = await self._send()
        except Broken as error:
            attempt.broke = Break.NO_REPLY
            return await self._fail(attempt, setup.no_reply(error), may_retry=self._ask.streams)
        attempt.status, attempt.first_byte_at = reply.status, time.time()
        decoder = Decoder(value_of(reply.headers, b"content-encoding"))
        content_type = value_of(reply.headers, b"content-type")
        is_events = content_type.startswith(_STREAMS) or (self._ask.streams and not content_type)
        async with aclosing(reply):
            if not (is_events and reply.status == 200 and decoder.is_able):
                lasted = await self._watch_body(attempt, reply, decoder)
            elif setup.observe:
                lasted = await self._watch_stream(attempt, reply, decoder)
            else:
                lasted = await self._guard_stream(attempt, reply, decoder)
                if attempt.broke is not None:
                    how = f"{attempt.broke}, {counted(attempt.number, 'attempt')}"
                    message = f"turnwatch guard: the stream ended without a finish reason ({how})"
                    return await self._fail(attempt, message, may_retry=not client.has_begun)
        if lasted:
            await client.end()
        return None

    async def _fail(self, attempt: Attempt, message: str, *, may_retry: bool) -> float | None:
        pause_s = self._limits.pause_after(attempt.number, self._waited_s()) if may_retry else None
        if pause_s is not None:
            attempt.retried = True
        elif self._client.has_begun:
            # The connection is then dropped, for the clients that skip frames they do not know.
            await self._client.write(self._dialect.error_frame(message))
        else:
            headers = [_DO_NOT_RETRY] if attempt.number > 1 else []
            await self._client.answer(502, self._dialect.error_body(message), *headers)
        return pause_s

    async def _guard_stream(self, attempt: Attempt, reply: Reply, decoder: Decoder) -> bool:
        reading = StreamReading(self._dialect, attempt.tally)
        hold = Hold(reading, self._limits, self._waited_s())
        lasted = await relay_held(reply, self._client, hold, decoder, self._waited_s)
        attempt.judge_stream(reading, lasted=lasted, silent=hold.is_silent)
        return lasted or attempt.tally.is_complete

    async def _watch_stream(self, attempt: Attempt, reply: Reply, decoder: Decoder) -> bool:
        reading = StreamReading(self._dialect, attempt.tally)
        lasted = await relay_untouched(reply, self._client, lambda chunk: reading.feed(decoder.decode(chunk)))
        reading.close()
        attempt.judge_stream(reading, lasted=lasted)
        return lasted

    async def _watch_body(self, attempt: Attempt, reply: Reply, decoder: Decoder) -> bool:
        reading = BodyReading(self._dialect, attempt.tally)
        try:
            lasted = await relay_untouched(
                reply, self._client, lambda chunk: reading.feed(decoder.decode(chunk))
            )
        finally:  # a client that knows the length may leave with the last byte
            is_of_dialect = reading.close(reply.status)
        attempt.judge_body(is_of_dialect=is_of_dialect, streams=self._ask.streams, lasted=lasted)
        return lasted
