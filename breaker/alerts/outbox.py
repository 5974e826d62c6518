"""Hand a notice over, and it reaches every target: now if it can, else later."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from breaker.alerts.delivery import deliver
from breaker.alerts.labels import labels
from breaker.alerts.notice import Notice
from breaker.alerts.queue import QueuedAlert
from breaker.alerts.sender import AlertSender, Pace
from breaker.settings import AlertTarget
from collectors.model.text import mask_secrets, one_line

TEST_NOTICE = Notice(
    "turnwatch", "test", "info", "Test alert", "Alerts about your agents will arrive here.", witnessed=True
)
_USUAL_PACE = Pace()
_STOP_GRACE_S = 0.5
_LONGEST_TEXT = 2000
# Anything shorter is no secret, and may be an ordinary word.
_SHORTEST_SECRET = 8


class Outbox:
    """Safe to use from any thread. It is started once and stopped once."""

    def __init__(self, targets: Sequence[AlertTarget], state_dir: Path, pace: Pace = _USUAL_PACE) -> None:
        self._targets = targets
        self._senders = [
            AlertSender(target, label, state_dir / "alerts", pace)
            for target, label in zip(targets, labels(targets), strict=True)
        ]

    def start(self) -> None:
        for sender in self._senders:
            sender.start()

    def stop(self) -> None:
        """An attempt under way gets a moment to finish. What is undelivered stays for the next start."""
        for abandon in (False, True):
            deadline = time.monotonic() + _STOP_GRACE_S
            for sender in self._senders:
                sender.stop(abandon=abandon)
            for sender in self._senders:
                sender.join(deadline)

    def send(self, notice: Notice, wait_s: float = 0.0) -> None:
        """Queue it for each target and, once started, wait up to `wait_s` for the first attempts."""
        deadline = time.monotonic() + wait_s
        alert = QueuedAlert(self._fit_to_store(notice), time.time())
        for sender in self._senders:
            sender.post(alert)
        for sender in self._senders:
            sender.wait_for_attempt(deadline)

    def problems(self) -> list[str]:
        """Each stays the same for as long as its cause does."""
        return list(dict.fromkeys(problem for sender in self._senders for problem in sender.problems()))

    def _fit_to_store(self, notice: Notice) -> Notice:
        """An agent may post to the same webhook, and a crash loop quotes its last error."""

        def clean(text: str) -> str:
            for target in self._targets:
                for secret in _secrets(target):
                    text = text.replace(secret, "[hidden]")
            return mask_secrets(one_line(text, _LONGEST_TEXT))

        return replace(
            notice,
            agent=one_line(notice.agent),
            key=notice.key.encode(errors="replace").decode(),
            title=clean(notice.title),
            body=clean(notice.body),
            advice=clean(notice.advice),
        )


def _secrets(target: AlertTarget) -> list[str]:
    url = target.url.reveal() if target.url else ""
    parts = [url, urlsplit(url).path, *(value.reveal() for _, value in target.headers)]
    return [part for part in parts if len(part) >= _SHORTEST_SECRET]


def send_test(targets: Sequence[AlertTarget]) -> list[tuple[str, str | None]]:
    """Try each target once, side by side, and store nothing. Return each one's label and its error."""
    from concurrent.futures import ThreadPoolExecutor

    alert = QueuedAlert(TEST_NOTICE, time.time())
    cancel = threading.Event()
    with ThreadPoolExecutor(max(len(targets), 1)) as pool:
        try:
            failures = list(pool.map(lambda to: deliver(to, alert, _USUAL_PACE.deadline_s, cancel), targets))
        finally:
            cancel.set()  # for Ctrl-C
    reasons = (failure.reason if failure else None for failure in failures)
    return list(zip(labels(targets), reasons, strict=True))
