"""An agent that spends tokens to no purpose, or faster than it is allowed to."""

from msgspec import Struct, structs

from collectors.health import incident_text
from collectors.health.ledger import Ledger
from collectors.health.repetition import SPAN_S, Turns, tokens_of
from collectors.model.events import Event, IncidentKind

_HOUR_S = 3600.0


class Runaway(Struct, frozen=True):
    tokens_per_hour: int | None = None
    minutes: tuple[tuple[float, int], ...] = ()  # those of the last hour in which tokens were spent
    incident: int | None = None
    repeats: bool = False  # its turns were ending in the same reply
    last_at: float | None = None

    def after(self, call: Event, turns: Turns, ledger: Ledger) -> "Runaway":
        """Take in a good call."""
        state = structs.replace(self, minutes=self._with(call), repeats=turns.is_runaway, last_at=call.time)
        if state.repeats:
            summary = incident_text.same_replies(turns.replies.count, turns.replies.tokens)
        elif self.tokens_per_hour and state._spent > self.tokens_per_hour:
            summary = incident_text.overspending(state._spent, self.tokens_per_hour)
        else:
            return state._ended(ledger)
        index = ledger.add(IncidentKind.RUNAWAY, (call,), summary) if self.incident is None else self.incident
        ledger.revise(index, summary=summary)
        return structs.replace(state, incident=index)

    def at(self, now: float, ledger: Ledger) -> "Runaway":
        """Let time pass with no call."""
        state = structs.replace(self, minutes=self._within_the_hour(now))
        goes_on = self.repeats and now - (self.last_at or 0) < SPAN_S
        is_over_limit = self.tokens_per_hour is not None and state._spent > self.tokens_per_hour
        return state if goes_on or is_over_limit else state._ended(ledger)

    @property
    def _spent(self) -> int:
        return sum(tokens for _, tokens in self.minutes)

    def _ended(self, ledger: Ledger) -> "Runaway":
        ledger.end(self.incident, self.last_at)
        return structs.replace(self, incident=None)

    def _within_the_hour(self, now: float) -> tuple[tuple[float, int], ...]:
        return tuple(one for one in self.minutes if now - one[0] < _HOUR_S)

    def _with(self, call: Event) -> tuple[tuple[float, int], ...]:
        if not self.tokens_per_hour or call.time is None:
            return self.minutes
        minute, earlier = call.time // 60 * 60, self._within_the_hour(call.time)
        if earlier and earlier[-1][0] >= minute:
            return (*earlier[:-1], (earlier[-1][0], earlier[-1][1] + tokens_of(call)))
        return (*earlier, (minute, tokens_of(call)))
