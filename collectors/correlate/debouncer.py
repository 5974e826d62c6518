"""Hand over each live event once, in order, after a pause in which the other sources can add to it."""

from collections.abc import Sequence

from msgspec import structs

from collectors.correlate.clock_skew import agrees_with_now
from collectors.correlate.node import Member, Node
from collectors.model.events import Event, Kind, Proof
from collectors.model.observation import is_diagnosis

_PAUSE_S = 0.25
_LONGEST_LAG_S = 3600.0  # of one source behind another; what is older is from a file that turned up
_PAUSE_FOR_FACTS_S = 1.5  # a harness's complaint can reach us before the facts that refute it


class EventDebouncer:
    def __init__(self) -> None:
        self.is_waiting = False
        self._announced: dict[Member, tuple[Kind, bool]] = {}  # as what, and whether as a guess
        self._latest: float | None = None
        self._first_seen: dict[Member, float] = {}
        self._overdue: list[Event] = []

    def skip(self, nodes: Sequence[Node]) -> None:
        """These were in the files at the start."""
        for node in nodes:
            self._note(node)

    def settled(self, nodes: Sequence[Node], events: Sequence[Event]) -> None:
        for node, event in zip(nodes, events, strict=True):
            if self._is_news(node, None):
                self._overdue.append(event)
            for member in node.members:
                self._announced.pop(member, None)
                self._first_seen.pop(member, None)

    def due(self, nodes: Sequence[Node], events: Sequence[Event], now: float) -> list[Event]:
        due, self._overdue, self.is_waiting = self._overdue, [], False
        for node, event in zip(nodes, events, strict=True):
            if node is nodes[-1] and node.kind is Kind.UNKNOWN and node.observation.status_only:
                continue  # the reply is still coming in
            if self._is_news(node, now):
                first_seen = min(self._first_seen.setdefault(member, now) for member in node.members)
                self.is_waiting = self.is_waiting or 0 <= now - first_seen < _pause_s(node)
                if self.is_waiting:
                    continue
                due.append(event)
            elif self._is_revised(node):
                due.append(structs.replace(event, revises=True))
            self._note(node)
        return due

    def _note(self, node: Node) -> None:
        if node.kind is not Kind.CONTEXT_SAMPLE:
            self._announced.update(dict.fromkeys(node.members, _outcome(node)))
            self._latest = max(filter(None, (self._latest, node.time)), default=None)

    def _is_revised(self, node: Node) -> bool:
        """As when an error's words follow its HTTP status."""
        told = [self._announced[member] for member in node.members if member in self._announced]
        return bool(told) and _outcome(node) not in told and node.observation.is_call

    def _is_news(self, node: Node, now: float | None) -> bool:
        if node.kind is Kind.CONTEXT_SAMPLE or any(member in self._announced for member in node.members):
            return False
        if node.written is not None and node.written.is_old:
            return False
        is_behind = node.time is not None and node.time < (self._latest or 0) - _LONGEST_LAG_S
        return not is_behind or (now is not None and agrees_with_now(node.time or 0, now))


def _outcome(node: Node) -> tuple[Kind, bool]:
    return node.kind, node.observation.proof is Proof.GUESSED


def _pause_s(node: Node) -> float:
    observation = node.observation
    is_thin = node.kind is Kind.UNKNOWN or observation.is_weak or is_diagnosis(observation.reported_kind)
    return _PAUSE_FOR_FACTS_S if is_thin and not observation.has_ending else _PAUSE_S
