"""One target's alerts, waiting and done. Every change can be applied twice without harm."""

import hashlib

from msgspec import Struct

from breaker.alerts.notice import Notice

MAX_WAITING = 200
KEEP_WAITING_S = 3 * 86400
_MAX_KEYS = 2000
_KEEP_KEYS_S = 30 * 86400
# How far apart two processes may see the same thing happen.
_SAME_MOMENT_S = 60


class QueuedAlert(Struct, frozen=True):
    notice: Notice
    time: float  # when it was raised

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.notice.agent!a} {self.notice.key!a}".encode()).hexdigest()[:16]

    @property
    def id(self) -> str:
        return f"{self.key}-{int(self.time)}"


class AlertQueue(Struct):
    waiting: list[QueuedAlert] = []  # oldest first
    raised: dict[str, float] = {}  # when each key was last taken in
    not_before: float = 0.0  # as the target asked; it binds every process

    def add(self, alert: QueuedAlert) -> None:
        earlier = self.raised.get(alert.key)
        memory_s = _SAME_MOMENT_S if alert.notice.witnessed else _KEEP_KEYS_S
        if earlier is not None and abs(alert.time - earlier) < memory_s:
            return
        self.waiting.append(alert)
        self.raised[alert.key] = alert.time
        if len(self.raised) > _MAX_KEYS:
            del self.raised[min(self.raised, key=self.raised.__getitem__)]

    def remove(self, *alerts: QueuedAlert) -> None:
        self.waiting = [alert for alert in self.waiting if alert not in alerts]

    def hold(self, until: float) -> None:
        self.not_before = until

    def overdue(self, now: float) -> list[QueuedAlert]:
        surplus = len(self.waiting) - MAX_WAITING
        return [
            alert
            for place, alert in enumerate(self.waiting)
            if place < surplus or now - alert.time > KEEP_WAITING_S
        ]
