"""What every source offers to the merge: buffers of observations, each in the order in which it was written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from collectors.correlate.buffer import Buffer
from collectors.model.views import SourceState, SourceView


class Source(Protocol):
    path: Path

    @property
    def buffers(self) -> Sequence[Buffer]: ...

    @property
    def written_at(self) -> float | None:
        """When the agent last wrote to it."""

    def read(self, now: float | None, *, to_end: bool) -> bool:
        """Read a bounded amount; False when there was nothing new.

        `now` is given once the past has been read, so that what turns up was written this instant.
        `to_end` says that nothing more will be written.
        """

    def progress(self) -> tuple[int, int]:
        """Bytes read, and bytes in all."""

    def views(self) -> list[SourceView]: ...

    def close(self) -> None: ...


def view_of_error(path: Path, role: str, error: OSError) -> SourceView:
    if isinstance(error, FileNotFoundError):
        return SourceView(str(path), role, SourceState.MISSING, "it does not exist; it is read once it does")
    fix = "run turnwatch as the agent's user" if isinstance(error, PermissionError) else "check the path"
    return SourceView(str(path), role, SourceState.UNREADABLE, f"{error.strerror or error}; {fix}")
