"""Turns and handovers, looked up in the same way for the live screen and for a replay."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from breaker.views import Refusal
from collectors.harnesses.registry import new_state
from collectors.health.reset_history import Handover
from collectors.model.events import CALLS, Event, Kind
from collectors.model.spec import AgentSpec
from collectors.model.turn import NoJournal, Turn
from collectors.profiles.rules import Rules
from tui.backend import Recalled

_TO_SEE_IT_WAKE = 2000  # events


class Recall(ABC):
    @abstractmethod
    def _spec(self, agent: str) -> AgentSpec: ...

    @abstractmethod
    def _rules(self, agent: str) -> Rules | None:
        """Those that its events were read by; None for the built-in ones."""

    @abstractmethod
    def _recording(self, agent: str) -> tuple[Sequence[Event], int]:
        """Every event and reading, and how many of them have happened."""

    def handovers(self, agent: str) -> Sequence[Handover]:
        events, count = self._recording(agent)
        resets = new_state(self._spec(agent)).resets
        resets.extend(events[:count])
        so_far = resets.count
        # How a reset turned out is a part of its handover, even where the playhead is still on it.
        resets.extend(events[count : count + _TO_SEE_IT_WAKE])
        handovers = resets.handovers()
        return handovers[: max(len(handovers) - (resets.count - so_far), 0)]

    def recall(self, agent: str, event: Event) -> Recalled:
        if event.kind is not Kind.CONTEXT_RESET:
            return self._with_turn(agent, event, None) if event.kind in CALLS else Recalled()
        handover = next((one for one in reversed(self.handovers(agent)) if one.reset == event), None)
        if handover is None or handover.last_good is None:
            return Recalled(handover, remark="No good turn is on record before it.")
        return self._with_turn(agent, handover.last_good, handover)

    def search_turns(self, agent: str, text: str, limit: int) -> Sequence[Turn]:
        from collectors.turns import lookup

        try:
            return lookup.search_turns(self._spec(agent), text, limit, self._rules(agent))
        except NoJournal as trouble:
            raise Refusal(str(trouble)) from None

    def _with_turn(self, agent: str, call: Event, handover: Handover | None) -> Recalled:
        from collectors.turns import lookup

        try:
            turn = lookup.turn_of_event(self._spec(agent), call, self._rules(agent))
        except NoJournal as trouble:
            return Recalled(handover, remark=str(trouble))
        return Recalled(handover, turn, "" if turn else "The journal does not have this turn.")
