"""Decide which bytes of one attempt go to the client, and when.

Until something has gone out, the attempt can be dropped and the client never knows. That lasts until the
first text, tool call, finish reason or error, or until a cap. Times are seconds since the client asked.
"""

from wire.guard.limits import Limits
from wire.reply import StreamReading

_LONGEST_AFTER_FINISH_S = 30.0  # only the usage and a sentinel are still to come


class Hold:
    def __init__(self, reading: StreamReading, limits: Limits, now_s: float) -> None:
        self.is_released = False
        self.is_silent = False
        self._reading, self._limits = reading, limits
        self._held = bytearray()
        self._received_bytes = 0
        self._progress_at_s = now_s

    @property
    def wake_at_s(self) -> float | None:
        """When to call `wake`, if nothing arrives before."""
        if not self.is_released:
            return min(self._progress_at_s + self._limits.silence_s, self._limits.hold_s)
        if self._reading.tally.is_complete:
            return self._progress_at_s + min(self._limits.silence_s, _LONGEST_AFTER_FINISH_S)
        return None  # An unfinished reply may be slow for good reasons, and it is too late to ask again.

    @property
    def is_over(self) -> bool:
        """Whether there is no point in waiting for more."""
        return self.is_silent or self._reading.is_abandoned

    def feed(self, chunk: bytes, now_s: float) -> bytes:
        """Returns what goes out now."""
        reading, progress = self._reading, self._reading.progress
        self._held += reading.feed(chunk)
        self._received_bytes += len(chunk)
        if reading.progress > progress:
            self._progress_at_s = now_s
        if reading.tally.ends_hold or reading.is_foreign or self._received_bytes > self._limits.hold_bytes:
            self.is_released = True
        return self.wake(now_s)

    def wake(self, now_s: float) -> bytes:
        """Returns what goes out now."""
        if now_s >= self._limits.hold_s:
            self.is_released = True
        wake_at_s = self.wake_at_s
        self.is_silent = wake_at_s is not None and now_s >= wake_at_s
        return self._take()

    def close(self) -> bytes:
        """The stream is over. Returns the last of what goes out."""
        self._held += self._reading.close()
        if not self._reading.is_cut:
            self.is_released = True
        return self._take()

    def _take(self) -> bytes:
        if not self.is_released:
            return b""
        held, self._held = bytes(self._held), bytearray()
        return held
