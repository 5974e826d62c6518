"""Two hints to Python's memory managers. Each is worth about a tenth of a start or of a long read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_KEPT_BYTES = 4 << 20


@contextmanager
def loading() -> Iterator[None]:
    """What is made meanwhile, such as modules and classes, is never searched for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def keep_freed_blocks() -> None:
    """Or else glibc returns each block of a log to the kernel, and the next has to be paged in afresh.

    It keeps twice the size of the largest allocation that has been freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(_KEPT_BYTES)
