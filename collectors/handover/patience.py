"""No reset may wait on a broken disk or daemon, or fail for the sake of a look around."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, look: Callable[[], T]) -> T | None:
    """None if it fails or takes longer."""
    found: list[T] = []

    def run() -> None:
        with suppress(Exception):
            found.append(look())

    thread = threading.Thread(target=run, name="handover", daemon=True)
    with suppress(RuntimeError):  # no thread can be started
        thread.start()
        thread.join(seconds)
    return found[0] if found else None
