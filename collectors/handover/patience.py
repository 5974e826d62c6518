"""No reset may wait on a broken disk or daemon, or fail for the sake of a look around."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from collectors import deadline

T = TypeVar("T")


def within(seconds: float, look: Callable[[], T]) -> T | None:
    """None if it fails or takes longer."""
    with suppress(Exception):  # also when no thread can be started
        return deadline.within(seconds, look)
    return None
