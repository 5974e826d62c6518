"""The thread that takes one target's alerts to it, in order."""

import threading
import time
from pathlib import Path

from msgspec import Struct

from breaker.alerts.delivery import LONGEST_HOLD_S, Failure, Fault, deliver
from breaker.alerts.queue import QueuedAlert
from breaker.alerts.sent import note_sent
from breaker.alerts.spool import Spool
from breaker.settings import AlertTarget
from collectors.model.phrases import counted

_TURN_POLL_S = 0.1
_SHOW_LOSS_S = 3600


class Pace(Struct, frozen=True):
    deadline_s: float = 15.0  # for a whole attempt
    first_retry_s: float = 1.0
    slowest_retry_s: float = 900.0
    refused_retry_s: float = 3600.0
    idle_s: float = 5.0  # how often to look for what another process left behind


class AlertSender:
    def __init__(self, target: AlertTarget, label: str, folder: Path, pace: Pace) -> None:
        self._target = target
        self._label = label
        self._pace = pace
        self._folder, self._spool = folder, Spool(target, folder)
        self._thread = threading.Thread(target=self._work, name="alerts", daemon=True)
        self._changed = threading.Condition()
        self._posted = 0
        self._tried = 0  # how many of those posted have had their first attempt, or must wait for one
        self._stopping = False
        self._cancel = threading.Event()
        self._failure: Failure | None = None
        self._retry_s = 0.0
        self._retry_at = 0.0
        self._loss: tuple[float, str] | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self, *, abandon: bool) -> None:
        """Begin no other attempt; with `abandon`, give up the one under way too."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        if abandon:
            self._cancel.set()

    def join(self, deadline: float) -> None:
        if self._thread.is_alive():
            self._thread.join(max(deadline - time.monotonic(), 0))

    def post(self, alert: QueuedAlert) -> None:
        self._spool.change(lambda queue: queue.add(alert))
        with self._changed:
            self._posted += 1
            self._changed.notify_all()

    def wait_for_attempt(self, deadline: float) -> None:
        if self._thread.is_alive():
            with self._changed:
                self._changed.wait_for(
                    lambda: self._tried == self._posted or self._stopping, deadline - time.monotonic()
                )

    def problems(self) -> list[str]:
        failure, loss = self._failure, self._loss
        found = [
            failure and f"Alerts to {self._label} are waiting: {failure.reason}.",
            loss[1] if loss and time.monotonic() - loss[0] < _SHOW_LOSS_S else None,
            self._spool.trouble,
        ]
        return [problem for problem in found if problem]

    def _work(self) -> None:
        seen = 0
        while not self._stopping:
            posted = self._posted
            if posted != seen and self._failure and self._failure.fault is Fault.PASSING:
                self._retry_at = 0.0  # news should not sit out a long back-off
            seen = posted
            pause_s = self._next()
            if pause_s is None:
                continue
            with self._changed:
                self._tried = posted
                self._changed.notify_all()
                if self._posted == posted and not self._stopping:
                    self._changed.wait(min(pause_s, self._pace.idle_s))

    def _next(self) -> float | None:
        """Do the next thing. Return how long there is nothing to do, or None to go straight on."""
        due = self._due()
        if not isinstance(due, QueuedAlert):
            return due
        with self._spool.turn_to_send() as ours:
            # Look again: another process may have delivered it just before it let go.
            if ours and self._due() == due:
                self._attempt(due)
                return None
        self._cancel.wait(_TURN_POLL_S)
        return None

    def _due(self) -> QueuedAlert | float:
        queue = self._spool.read()
        if overdue := queue.overdue(time.time()):
            self._drop(overdue, "it took none for too long")
            queue.remove(*overdue)
        if not queue.waiting:
            self._failure, self._retry_s, self._retry_at = None, 0.0, 0.0
            return self._pace.idle_s
        asked_s = queue.not_before - time.time()
        # Longer than we ever agree to wait means that the clock was set back.
        pause_s = max(asked_s if asked_s <= LONGEST_HOLD_S else 0, self._retry_at - time.monotonic())
        return pause_s if pause_s > 0 else queue.waiting[0]

    def _attempt(self, alert: QueuedAlert) -> None:
        failure = deliver(self._target, alert, self._pace.deadline_s, self._cancel)
        if failure is None:
            note_sent(self._folder, alert.notice, self._label)
            self._spool.change(lambda queue: queue.remove(alert))
            self._failure, self._retry_s = None, 0.0
        elif failure.fault is Fault.LETTER:
            self._drop([alert], failure.reason)
        elif not self._cancel.is_set():
            self._put_off(failure)

    def _put_off(self, failure: Failure) -> None:
        self._failure = failure
        if failure.retry_after_s:
            until = time.time() + failure.retry_after_s
            self._spool.change(lambda queue: queue.hold(until))
        # Our own back-off runs beside the target's, which may ask for next to nothing, again and again.
        self._retry_s = min(max(self._retry_s * 2, self._pace.first_retry_s), self._pace.slowest_retry_s)
        pause_s = self._pace.refused_retry_s if failure.fault is Fault.TARGET else self._retry_s
        self._retry_at = time.monotonic() + pause_s

    def _drop(self, alerts: list[QueuedAlert], reason: str) -> None:
        self._spool.change(lambda queue: queue.remove(*alerts))
        self._loss = (
            time.monotonic(),
            f"Dropped {counted(len(alerts), 'alert')} to {self._label}: {reason}.",
        )
