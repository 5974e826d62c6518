"""Add up one agent's events over a span of time, without keeping them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from collectors.model.events import CALLS, CONTEXT_SAMPLE, FAILED, PRODUCTIVE, Event, Incident, Kind


@dataclass(frozen=True, slots=True)
class Span:
    since: float = -inf
    until: float = inf

    @property
    def is_everything(self) -> bool:
        return (self.since, self.until) == (-inf, inf)

    def holds(self, moment: float | None) -> bool:
        return self.is_everything or (moment is not None and self.since <= moment <= self.until)

    def overlaps(self, incident: Incident) -> bool:
        if incident.start is None:
            return self.is_everything
        return incident.start <= self.until and (
            incident.open or (incident.end or incident.start) >= self.since
        )


class Digest:
    def __init__(self, span: Span) -> None:
        self.span = span
        self.counts: Counter[Kind] = Counter()
        self.first_time: float | None = None
        self.last_time: float | None = None
        self.untimed = 0  # left out because the span cannot be applied to them
        self.wasted_prompt: int | None = None
        self.wasted_output: int | None = None
        # A run of failures counts once for each kind of fault in it that was retried.
        self.retried: Counter[Kind] = Counter()
        self.cured: Counter[Kind] = Counter()
        # By session, and whether it is a subagent's: its last fault, and those retried.
        self._runs: dict[tuple[str | None, bool], tuple[Kind, set[Kind]]] = {}

    def extend(self, events: Sequence[Event]) -> None:
        events = [event for event in events if event.kind is not CONTEXT_SAMPLE and not event.is_guess]
        if not self.span.is_everything:
            self.untimed += sum(event.time is None for event in events)
            events = [event for event in events if self.span.holds(event.time)]
        self.counts.update([event.kind for event in events])
        self.first_time = self.first_time or next((one.time for one in events if one.time), None)
        self.last_time = next((one.time for one in reversed(events) if one.time), self.last_time)
        for event in events:
            if event.kind in FAILED:
                self._waste(event)
                self._follow_retries(event)
            elif self._runs and (event.kind not in CALLS or (event.session, event.subagent) in self._runs):
                self._follow_retries(event)

    def _waste(self, call: Event) -> None:
        if call.prompt_tokens and call.kind is not Kind.CONTEXT_OVERFLOW:  # a rejected prompt is not billed
            self.wasted_prompt = (self.wasted_prompt or 0) + call.prompt_tokens
        if call.output_tokens is not None or call.reasoning_tokens is not None:
            self.wasted_output = (self.wasted_output or 0) + max(
                call.output_tokens or 0, call.reasoning_tokens or 0
            )

    def _follow_retries(self, event: Event) -> None:
        if event.kind not in CALLS:  # whatever comes after this is no plain retry
            self._runs = {who: run for who, run in self._runs.items() if event.session not in (None, who[0])}
            return
        who = event.session, event.subagent
        last, retried = self._runs.pop(who, (None, set()))
        if event.kind in (Kind.UNKNOWN, Kind.CANCELLED) or event.is_summary:
            return
        if last is not None and last not in retried:
            retried.add(last)
            self.retried[last] += 1
        if event.kind in PRODUCTIVE:
            self.cured.update(retried)
        else:
            self._runs[who] = (event.kind, retried)
