"""Which alerts have been delivered and which are waiting, for the report."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json

from breaker.alerts.notice import Notice
from breaker.alerts.queue import AlertQueue
from breaker.files import append_lines, lines_in

_FILES = ("sent.1.jsonl", "sent.jsonl")
_MOST_BYTES = 1 << 20


class Sent(Struct, frozen=True):
    time: float
    agent: str
    title: str
    target: str


def note_sent(folder: Path, notice: Notice, target: str) -> None:
    older, path = (folder / name for name in _FILES)
    with suppress(OSError):
        append_lines(path, json.encode(Sent(time.time(), notice.agent, notice.title, target)) + b"\n")
        if path.stat().st_size > _MOST_BYTES:
            path.replace(older)


def sent_about(folder: Path, agent: str) -> list[Sent]:
    return [one for name in _FILES for one in lines_in(folder / name, Sent) if one.agent == agent]


def waiting_about(folder: Path, agent: str) -> int:
    queues = (queue for path in folder.glob("*.json") for queue in lines_in(path, AlertQueue))
    return len({alert.id for queue in queues for alert in queue.waiting if alert.notice.agent == agent})
