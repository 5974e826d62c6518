"""An agent's failed calls in a row, of any kind and in any of its main sessions."""

from msgspec import Struct, structs

from collectors.health import incident_text
from collectors.health.ledger import Ledger
from collectors.health.session import NO_RUN, Run
from collectors.model.events import Event, IncidentKind, Kind

_SLOW_CALLS, _SLOW_SPAN_S = 5, 600.0
_QUICK_CALLS = 10
_UNBROKEN_S = 1800.0


class Failing(Struct, frozen=True):
    run: Run = NO_RUN
    since: float | None = None
    overflows: int = 0  # in a row, at its end
    outage: int | None = None

    def after(self, failure: Event, ledger: Ledger, *, shows_success: bool) -> "Failing":
        """Where a good call would not show, a long pause may hide some."""
        before = self.run.last[-1].time if self.run.count else None
        if not shows_success and before is not None and (failure.time or 0) - before > _UNBROKEN_S:
            return self.ended(before, ledger).after(failure, ledger, shows_success=False)
        overflows = self.overflows + 1 if failure.kind is Kind.CONTEXT_OVERFLOW else 0
        state = Failing(self.run.plus(failure), self.since or failure.time, overflows, self.outage)
        count = state.run.count
        span_s = failure.time - state.since if failure.time and state.since else None
        if count < _QUICK_CALLS and (count < _SLOW_CALLS or (span_s or 0) < _SLOW_SPAN_S):
            return state
        shown = state.run.last[-_SLOW_CALLS:]
        index = ledger.add(IncidentKind.OUTAGE, shown, "") if self.outage is None else self.outage
        summary, advice = (
            incident_text.outage(count, span_s, failure),
            incident_text.advice_on(IncidentKind.OUTAGE, shown),
        )
        ledger.revise(index, summary=summary, advice=advice, start=state.since)
        return structs.replace(state, outage=index)

    def ended(self, time: float | None, ledger: Ledger) -> "Failing":
        ledger.end(self.outage, time)
        return Failing()
