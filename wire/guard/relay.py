"""Carry one reply from the provider to the client: untouched, or through a hold."""

import asyncio
from collections.abc import Callable

from wire.encoding import Decoder
from wire.guard.client import Client
from wire.guard.headers import end_to_end
from wire.guard.hold import Hold
from wire.guard.upstream import Broken, Reply


async def relay_untouched(reply: Reply, client: Client, see: Callable[[bytes], object] = len) -> bool:
    """Returns whether the connection lasted to the end."""
    await client.begin(reply.status, end_to_end(reply.headers))
    try:
        while (chunk := await reply.read()) is not None:
            see(chunk)
            await client.write(chunk)
    except Broken:
        return False
    return True


async def relay_held(
    reply: Reply, client: Client, hold: Hold, decoder: Decoder, waited_s: Callable[[], float]
) -> bool:
    """Returns whether the connection lasted to the end.

    The status and headers are held too, so the client gets those of the attempt that it is given.
    """
    headers = end_to_end(reply.headers, b"content-length", b"content-encoding")

    async def send(data: bytes) -> None:
        if hold.is_released:
            await client.begin(reply.status, headers)
            await client.write(data)

    # Cancelling a read would close the connection, so it is a task that outlives each wait.
    reading = asyncio.create_task(reply.read())
    lasted = True
    try:
        while decoder.is_able and not hold.is_over:
            wake_at_s = hold.wake_at_s
            await asyncio.wait([reading], timeout=None if wake_at_s is None else wake_at_s - waited_s())
            if not reading.done():
                await send(hold.wake(waited_s()))
            elif (chunk := reading.result()) is None:
                break
            else:
                await send(hold.feed(decoder.decode(chunk), waited_s()))
                reading = asyncio.create_task(reply.read())
    except Broken:
        lasted = False
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
    await send(hold.close())
    return lasted and decoder.is_able
