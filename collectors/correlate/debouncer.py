"""Hand over each live event once, in order, after a pause in which the other sources can add to it."""

from collections.abc import Sequence

from collectors.correlate.node import Member, Node
from collectors.model.events import Event, Kind
from collectors.model.observation import is_diagnosis

_PAUSE_S = 0.25
_PAUSE_FOR_FACTS_S = 1.5  # a harness's complaint can reach us before the facts that refute it


class EventDebouncer:
    def __init__(self) -> None:
        self.is_waiting = False
        self._announced: set[Member] = set()
        self._first_seen: dict[Member, float] = {}
        self._overdue: list[Event] = []

    def skip(self, nodes: Sequence[Node]) -> None:
        """These were in the files at the start."""
        self._announced.update(member for node in nodes for member in node.members)

    def settled(self, nodes: Sequence[Node], events: Sequence[Event]) -> None:
        for node, event in zip(nodes, events, strict=True):
            if self._is_news(node):
                self._overdue.append(event)
            for member in node.members:
                self._announced.discard(member)
                self._first_seen.pop(member, None)

    def due(self, nodes: Sequence[Node], events: Sequence[Event], now: float) -> list[Event]:
        due, self._overdue, self.is_waiting = self._overdue, [], False
        for node, event in zip(nodes, events, strict=True):
            if node is nodes[-1] and node.kind is Kind.UNKNOWN and node.observation.status_only:
                continue  # the reply is still coming in
            if self._is_news(node):
                first_seen = min(self._first_seen.setdefault(member, now) for member in node.members)
                self.is_waiting = self.is_waiting or 0 <= now - first_seen < _pause_s(node)
                if self.is_waiting:
                    continue
                due.append(event)
            self._announced.update(node.members if node.kind is not Kind.CONTEXT_SAMPLE else ())
        return due

    def _is_news(self, node: Node) -> bool:
        is_old = node.written is not None and node.written.is_old
        return (
            node.kind is not Kind.CONTEXT_SAMPLE and not is_old and self._announced.isdisjoint(node.members)
        )


def _pause_s(node: Node) -> float:
    observation = node.observation
    is_thin = node.kind is Kind.UNKNOWN or observation.is_weak or is_diagnosis(observation.reported_kind)
    return _PAUSE_FOR_FACTS_S if is_thin and not observation.has_ending else _PAUSE_S
