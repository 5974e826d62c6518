"""One target's alerts, waiting and done. Pure; every change can be applied twice without harm."""

import hashlib

from msgspec import Struct

from breaker.alerts.notice import Notice

MAX_WAITING = 200
KEEP_WAITING_S = 3 * 86400
_MAX_KEYS = 2000
_KEEP_KEYS_S = 30 * 86400
# How far apart two processes may see the same thing happen.
_SAME_MOMENT_S = 60


class Letter(Struct, frozen=True):
    notice: Notice
    time: float  # when it was raised

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.notice.agent!a} {self.notice.key!a}".encode()).hexdigest()[:16]

    @property
    def id(self) -> str:
        return f"{self.key}-{int(self.time)}"


class Ledger(Struct):
    waiting: list[Letter] = []  # oldest first
    raised: dict[str, float] = {}  # when each key was last taken in
    not_before: float = 0.0  # as the target asked; it binds every process

    def add(self, letter: Letter) -> None:
        earlier = self.raised.get(letter.key)
        memory_s = _SAME_MOMENT_S if letter.notice.witnessed else _KEEP_KEYS_S
        if earlier is not None and abs(letter.time - earlier) < memory_s:
            return
        self.waiting.append(letter)
        self.raised[letter.key] = letter.time
        if len(self.raised) > _MAX_KEYS:
            del self.raised[min(self.raised, key=self.raised.__getitem__)]

    def remove(self, *letters: Letter) -> None:
        self.waiting = [letter for letter in self.waiting if letter not in letters]

    def hold(self, until: float) -> None:
        self.not_before = until

    def overdue(self, now: float) -> list[Letter]:
        surplus = len(self.waiting) - MAX_WAITING
        return [
            letter
            for place, letter in enumerate(self.waiting)
            if place < surplus or now - letter.time > KEEP_WAITING_S
        ]
