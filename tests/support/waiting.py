"""Wait for something that another thread or process does."""

import asyncio
import time

TIMEOUT_S = 30


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


async def eventually(condition):
    """It looks less often as time goes by, because a look at the screen draws all of it."""
    deadline, pause_s = time.monotonic() + TIMEOUT_S, 0.02
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.2)
    return result
