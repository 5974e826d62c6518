"""One agent's incidents, in the order in which they opened. Each is known by its index."""

from msgspec import Struct, structs

from collectors.health.incident_text import advice_on
from collectors.model.events import Event, Incident, IncidentKind


class Ledger(Struct):
    incidents: list[Incident] = []
    numbers: dict[IncidentKind, int] = {}
    open_count: int = 0

    def add(
        self, kind: IncidentKind, events: tuple[Event, ...], summary: str, session: str | None = None
    ) -> int:
        self.numbers[kind] = number = self.numbers.get(kind, 0) + 1
        self.open_count += 1
        advice = advice_on(kind, events)
        self.incidents.append(
            Incident(kind, number, events[-1].time, summary, advice, session=session, events=events)
        )
        return len(self.incidents) - 1

    def revise(self, index: int, **changes: object) -> None:
        self.incidents[index] = structs.replace(self.incidents[index], **changes)

    def end(self, index: int | None, time: float | None) -> None:
        if index is not None and self.incidents[index].open:
            self.open_count -= 1
            self.revise(index, open=False, end=time)

    def reopen(self, index: int) -> None:
        if not self.incidents[index].open:
            self.open_count += 1
            self.revise(index, open=True, end=None)
