"""One attempt at one target.

Errors and answers may quote the URL, so only our own words and a status code leave this module.
"""

import json
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import TYPE_CHECKING

from msgspec import Struct

from breaker.alerts.formats import POSTS, Post, as_json
from breaker.alerts.queue import QueuedAlert
from breaker.settings import AlertTarget

if TYPE_CHECKING:
    import httpx

LONGEST_HOLD_S = 86400
_POLL_S = 0.02
_UNTRUSTED = "its certificate was not accepted; for a CA of your own, set SSL_CERT_FILE"
_FORUM = ", and for a forum channel add ?thread_id= and a post's id to it"


class Fault(Enum):
    PASSING = auto()  # try again soon
    LETTER = auto()  # this alert will never be taken; others may be
    TARGET = auto()  # nothing will be taken until a person acts


class Failure(Struct, frozen=True):
    reason: str
    fault: Fault = Fault.PASSING
    retry_after_s: float | None = None


def deliver(
    target: AlertTarget, alert: QueuedAlert, deadline_s: float, cancel: threading.Event
) -> Failure | None:
    """Over within the deadline, or soon after `cancel` is set. Never raises."""
    deadline = time.monotonic() + deadline_s

    def wait(is_done: Callable[[], bool]) -> bool:
        while not is_done():
            if time.monotonic() > deadline or cancel.wait(_POLL_S):
                return False
        return True

    try:
        if target.url is None:
            return _run(target, alert, wait)
        return _post(target, POSTS[target.kind](target.url, alert, time.time()), wait)
    except Exception as error:
        return Failure(f"the request could not be made ({type(error).__name__}); check the URL and any proxy")


Wait = Callable[[Callable[[], bool]], bool]


def _post(target: AlertTarget, post: Post, wait: Wait) -> Failure | None:
    import httpx

    from breaker.http_client import client_for

    is_discord = target.kind == "discord"
    outcome: list[Failure | None] = []
    headers = {name: value.reveal() for name, value in target.headers}

    def exchange() -> None:
        try:
            with client.stream("POST", post.url.reveal(), json=post.json, headers=headers) as response:
                outcome.append(_judge(response, _FORUM if is_discord else ""))
        except httpx.ConnectError as error:
            outcome.append(Failure(_UNTRUSTED if "CERTIFICATE" in str(error) else "could not connect"))
        except Exception as error:
            outcome.append(Failure(f"the request failed ({type(error).__name__})"))

    # httpx times each read, not the whole, and never a name lookup: only a thread can be walked away from.
    with client_for(post.url, 60, is_discord=is_discord) as client:
        threading.Thread(target=exchange, name="alert request", daemon=True).start()
        return outcome[0] if wait(lambda: bool(outcome)) else Failure("no answer in time")


def _judge(response: "httpx.Response", more_advice: str) -> Failure | None:
    status = response.status_code
    if response.is_success:
        return None
    if status in (408, 425, 429) or status >= 500:
        reason = "it asks for fewer messages" if status == 429 else "it has trouble of its own"
        return Failure(f"HTTP {status}, {reason}", retry_after_s=_retry_after(response))
    if status in (400, 413, 422):
        advice = f"check that the URL is that service's{more_advice}"
        return Failure(f"HTTP {status}, it rejected the message; {advice}", Fault.LETTER)
    if status < 400:
        return Failure(f"HTTP {status}, a redirect; put the final URL in the config", Fault.TARGET)
    return Failure(f"HTTP {status}, it is gone or shut to us; check the URL and any token", Fault.TARGET)


def _retry_after(response: "httpx.Response") -> float | None:
    from email.utils import parsedate_to_datetime

    header = response.headers.get("Retry-After", "")
    spellings: tuple[Callable[[], float], ...] = (
        lambda: float(json.loads(next(response.iter_bytes(4096), b""))["retry_after"]),
        lambda: float(header),
        lambda: parsedate_to_datetime(header).timestamp() - time.time(),
    )
    for read in spellings:
        with suppress(ValueError, TypeError, KeyError):
            if (seconds := read()) > 0:
                return min(seconds, LONGEST_HOLD_S)
    return None


def _run(target: AlertTarget, alert: QueuedAlert, wait: Wait) -> Failure | None:
    fields = as_json(alert, time.time())
    variables = {
        f"TURNWATCH_{name.upper()}": "" if value is None else str(value) for name, value in fields.items()
    }
    try:
        process = subprocess.Popen(
            target.argv,
            cwd=target.cwd,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        lasting = isinstance(error, FileNotFoundError | PermissionError)
        reason = f"could not start it ({error.strerror}); check its path and mode"
        return Failure(reason, Fault.TARGET if lasting else Fault.PASSING)
    # In a thread, since a command that never reads would block the writer.
    line = json.dumps(fields).encode() + b"\n"
    feeder = threading.Thread(target=process.communicate, args=(line,), name="alert command", daemon=True)
    feeder.start()
    if wait(lambda: process.returncode is not None):
        return Failure(f"it exited with status {process.returncode}") if process.returncode else None
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    return Failure("it did not finish in time, and was ended")
