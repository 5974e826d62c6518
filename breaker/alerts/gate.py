"""A loop that the breaker ends needs two alerts: one when it acts, and one when that has helped.

So the alert that the loop has opened waits a moment for the trip, and the one that it has ended is left out.
"""

from collections.abc import Collection

from breaker.alerts.notice import Notice
from breaker.settings import Mode
from breaker.views import BreakerView, Phase
from collectors.health.session import LOOP_LENGTH

ENDED = ":ended"
_WAIT_S = 8.0
_WAIT_FOR_MORE_STRIKES_S = 600.0  # where the threshold is above the length at which a loop is named
_SAME_MOMENT_S = 5.0  # another process may have read the last failure, and tripped, before we did


class AlertGate:
    def __init__(self) -> None:
        self._opened_at: dict[str, float] = {}  # by key
        self._waiting: dict[str, Notice] = {}

    def offer(
        self, notice: Notice, breaker: BreakerView, trips_on: Collection[str], now: float
    ) -> list[Notice]:
        """Returns those to send now."""
        if notice.key.partition(":")[0] not in trips_on:
            return [notice]
        opening = notice.key.removesuffix(ENDED)
        if opening != notice.key:
            is_checking = breaker.tripped_at is not None and breaker.phase in (Phase.OPEN, Phase.HALF_OPEN)
            is_ours = is_checking or self._has_tripped(opening, breaker)
            self._opened_at.pop(opening, None)
            unsent = self._waiting.pop(opening, None)
            return [] if is_ours else [*filter(None, [unsent]), notice]
        self._opened_at[opening] = now
        if notice.title.startswith("Suspected") or not _would_act(breaker):
            return [notice]
        self._waiting[opening] = notice
        return []

    def due(self, breaker: BreakerView, now: float) -> list[Notice]:
        """Those for which no trip has come."""
        wait_s = _WAIT_FOR_MORE_STRIKES_S if breaker.threshold > LOOP_LENGTH else _WAIT_S
        self._waiting = {
            key: one for key, one in self._waiting.items() if not self._has_tripped(key, breaker)
        }
        late = [
            key
            for key in self._waiting
            if abs(now - self._opened_at[key]) > wait_s or not _would_act(breaker)
        ]
        return [self._waiting.pop(key) for key in late]

    def _has_tripped(self, key: str, breaker: BreakerView) -> bool:
        opened_at, tripped_at = self._opened_at.get(key), breaker.tripped_at
        return opened_at is not None and tripped_at is not None and tripped_at >= opened_at - _SAME_MOMENT_S


def _would_act(breaker: BreakerView) -> bool:
    is_held = breaker.why_blocked or breaker.paused_until or breaker.cooldown_until
    return breaker.mode is Mode.ARMED and not is_held
