"""How long the guard holds a stream, and how often it asks again."""

from dataclasses import dataclass

_FIRST_PAUSE_S = 0.5


@dataclass(frozen=True, slots=True)
class Limits:
    attempts: int = 4
    backoff_s: float = 10.0  # all the pauses together
    # Longer than the hold, so silence alone is no cut: a model may think for minutes and send only pings.
    silence_s: float = 60.0
    # The client hears nothing during the hold, and a minute is the shortest timeout in common use.
    hold_s: float = 50.0
    hold_bytes: int = 4 << 20

    def wait_for_headers_s(self, waited_s: float) -> float | None:
        """None if it would be too late to ask again by then: the client's own timeout decides."""
        return self.silence_s if waited_s + self.silence_s < self.hold_s else None

    def pause_after(self, attempt: int, waited_s: float) -> float | None:
        """How long to wait before asking again, or None to give up. `waited_s` is the client's wait."""
        if attempt >= self.attempts or waited_s >= self.hold_s:
            return None
        first_s = min(_FIRST_PAUSE_S, self.backoff_s / ((1 << self.attempts - 1) - 1))
        return min(first_s * (1 << attempt - 1), self.hold_s - waited_s)
