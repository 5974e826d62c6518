"""The agent's side of one request, over ASGI."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from wire.dialects.shapes import Json
from wire.guard.headers import Headers

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


class ClientLeft(Exception):
    """It hung up before its request was complete."""


class Client:
    """A reply that has begun and is not ended makes the server drop the connection, which clients raise."""

    def __init__(self, scope: Message, receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["raw_path"].decode("latin-1")
        self.query: bytes = scope["query_string"]
        self.headers: Headers = list(scope["headers"])
        self.has_begun = False
        self._receive, self._send = receive, send
        self._body_read = asyncio.Event()

    async def body(self, keep_bytes: int) -> bytes | AsyncIterator[bytes]:
        """Whole if it fits, and then it can be sent twice. A larger one flows through."""
        start = bytearray()
        while not self._body_read.is_set():
            if len(start) > keep_bytes:
                return self._flow(bytes(start))
            start += await self._next_chunk()
        return bytes(start)

    async def left(self) -> None:
        """Returns when it has hung up, or has had its whole reply."""
        await self._body_read.wait()
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def begin(self, status: int, headers: Headers) -> None:
        if not self.has_begun:
            self.has_begun = True
            await self._send({"type": "http.response.start", "status": status, "headers": headers})

    async def write(self, chunk: bytes) -> None:
        if chunk:
            await self._send({"type": "http.response.body", "body": chunk, "more_body": True})

    async def end(self) -> None:
        await self._send({"type": "http.response.body"})

    async def answer(self, status: int, body: Json, *headers: tuple[bytes, bytes]) -> None:
        """A reply of the guard's own."""
        data = json.dumps(body).encode()
        own = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(data))]
        await self.begin(status, [*own, *headers])
        await self.write(data)
        await self.end()

    async def _flow(self, start: bytes) -> AsyncIterator[bytes]:
        yield start
        while not self._body_read.is_set():
            yield await self._next_chunk()

    async def _next_chunk(self) -> bytes:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientLeft
        if not message.get("more_body"):
            self._body_read.set()
        return bytes(message.get("body", b""))
