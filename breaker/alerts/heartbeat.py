"""Tell an outside service that the watcher is alive, so that it can raise the alarm when it hears no more."""

from breaker.alerts.labels import host_of
from breaker.settings import Secret

EVERY_S = 60.0
_TIMEOUT_S = 10.0


def beat(url: Secret) -> str | None:
    """Returns what went wrong, in words that do not hold the URL."""
    from breaker.http_client import client_for

    try:
        with client_for(url, _TIMEOUT_S) as client, client.stream("GET", url.reveal()) as answer:
            cause = None if answer.status_code < 400 else f"HTTP {answer.status_code}"
    except Exception as error:
        cause = type(error).__name__
    return cause and f"The heartbeat to {host_of(url)} failed ({cause}). Check its URL."
