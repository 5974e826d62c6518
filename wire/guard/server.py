"""Listen on loopback, and serve until a signal."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import aclosing

import uvicorn

from wire.guard.call import Setup
from wire.guard.proxy import Proxy

HOST = "127.0.0.1"
_GRACE_S = 1  # PM2 kills a process 1.6 s after asking it to stop
# Longer than clients keep an idle connection, so that they never send on one that is being closed.
_KEEP_ALIVE_S = 120


def listen(port: int) -> socket.socket:
    listener = socket.create_server((HOST, port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small frames wait for one another
    return listener


def serve(
    listener: socket.socket, setup: Setup, warn: Callable[[str], None], on_ready: Callable[[], None]
) -> None:
    # The server would report every connection that is dropped on purpose, and may quote requests.
    logging.getLogger("uvicorn.error").disabled = True
    config = uvicorn.Config(
        Proxy(setup, warn),
        interface="asgi3",
        http="h11",
        ws="none",
        lifespan="off",
        workers=1,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=_KEEP_ALIVE_S,
        timeout_graceful_shutdown=_GRACE_S,
    )
    server = uvicorn.Server(config)
    # The server raises the signal again once it has stopped, which would end the process before the
    # journal is written.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    on_ready()

    async def run() -> None:
        async with aclosing(setup.upstream):
            await server.serve([listener])

    asyncio.run(run())
