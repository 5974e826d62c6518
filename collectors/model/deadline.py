"""Wait only so long for work that may hang."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """Raise `TimeoutError` when the time is up. The work goes on, but cannot keep the process alive."""
    results: list[Result] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    # A `Future` would do, but brings `logging` into the start of every command.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError


def within_or_none(seconds: float, look: Callable[[], Result]) -> Result | None:
    """None if it fails or takes longer. No reset may wait on a broken disk, or fail for a look around."""
    with suppress(Exception):  # also when no thread can be started
        return within(seconds, look)
    return None
