"""An agent's failed calls in a row, of any kind and in any of its main sessions."""

from msgspec import Struct

from collectors.health.session import NO_RUN, Run
from collectors.model.events import Event, Kind

_SLOW_CALLS, _SLOW_SPAN_S = 5, 600.0
_QUICK_CALLS = 10
_UNBROKEN_S = 1800.0


class Failing(Struct, frozen=True):
    run: Run = NO_RUN
    first: Event | None = None
    overflows: int = 0  # in a row, at its end

    def plus(self, failure: Event, *, shows_success: bool) -> "Failing":
        """Where a good call would not show, a long pause may hide some."""
        before = self.run.last[-1].time if self.run.count else None
        if not shows_success and before is not None and (failure.time or 0) - before > _UNBROKEN_S:
            return Failing().plus(failure, shows_success=False)
        overflows = self.overflows + 1 if failure.kind is Kind.CONTEXT_OVERFLOW else 0
        return Failing(self.run.plus(failure), self.first or failure, overflows)

    @property
    def span_s(self) -> float | None:
        if self.first is None or self.first.time is None or (end := self.run.last[-1].time) is None:
            return None
        return end - self.first.time

    @property
    def is_outage(self) -> bool:
        count = self.run.count
        return count >= _QUICK_CALLS or (count >= _SLOW_CALLS and (self.span_s or 0) >= _SLOW_SPAN_S)
