"""Tell an outside service that the watcher is alive, so that it can raise the alarm when it hears no more."""

from breaker.alerts.labels import host_of, is_loopback
from breaker.settings import Secret

EVERY_S = 60.0
_TIMEOUT_S = 10.0


def beat(url: Secret) -> str | None:
    """Returns what went wrong, in words that do not hold the URL."""
    import httpx

    try:
        with httpx.stream(
            "GET", url.reveal(), timeout=_TIMEOUT_S, trust_env=not is_loopback(host_of(url))
        ) as answer:
            cause = None if answer.status_code < 400 else f"HTTP {answer.status_code}"
    except Exception as error:
        cause = type(error).__name__
    return cause and f"The heartbeat to {host_of(url)} failed ({cause}). Check its URL."
