"""The ASGI application: refuse a request, pass it through, or guard it."""

import asyncio
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from pathlib import Path

from wire.dialects import dialect_for
from wire.guard.call import Call, Setup
from wire.guard.client import Client, ClientLeft, Message, Receive, Send
from wire.guard.headers import refusal
from wire.guard.relay import relay_untouched
from wire.guard.upstream import Broken

_KEPT_REQUEST_BYTES = 64 << 20


class Proxy:
    def __init__(self, setup: Setup, warn: Callable[[str], None]) -> None:
        self._setup, self._warn = setup, warn

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        client = Client(scope, receive, send)
        if refused := refusal(client.path, client.headers):
            status, reason = refused
            await client.answer(status, {"error": {"message": f"turnwatch guard: {reason}"}})
            return
        tasks = [asyncio.create_task(self._serve(client)), asyncio.create_task(client.left())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _serve(self, client: Client) -> None:
        dialect = dialect_for(client.method, self._setup.upstream.prefix + client.path)
        try:
            body = await client.body(_KEPT_REQUEST_BYTES)
            await (Call(self._setup, client, dialect, body).run() if dialect else self._pass(client, body))
        except ClientLeft:
            pass
        except Exception as error:  # its words could quote the request, so only its place is shown
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            self._warn(f"A request failed by a fault of the guard's own ({where}). Please report this.")

    async def _pass(self, client: Client, body: bytes | AsyncIterator[bytes]) -> None:
        try:
            reply = await self._setup.upstream.send(
                client.method, client.path, client.query, client.headers, body
            )
        except Broken as error:
            await client.answer(502, {"error": {"message": self._setup.no_reply(error)}})
            return
        async with aclosing(reply):
            lasted = await relay_untouched(reply, client)
        if lasted:
            await client.end()
