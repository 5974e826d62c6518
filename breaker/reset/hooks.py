"""The http step. Its URL may hold a token, so only the host is ever shown."""

from breaker.alerts.labels import host_of
from breaker.reset.failures import NotTried, StepFailed, Unanswered
from breaker.settings import HttpStep
from collectors.model.deadline import within


def call_hook(step: HttpStep) -> str:
    import httpx

    from breaker.http_client import client_for

    host = host_of(step.url)
    body = step.body.reveal() if step.body else None
    headers = [(name, value.reveal()) for name, value in step.headers]

    def request() -> int:
        with (
            client_for(step.url, step.timeout_s) as client,
            client.stream(step.method, step.url.reveal(), content=body, headers=headers) as response,
        ):
            return response.status_code

    try:
        # httpx's own timeout is per read, and a trickle defeats it.
        status = within(step.timeout_s, request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        raise NotTried(f"cannot connect to {host}") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError, ValueError):
        raise NotTried("its URL or a header is missing or not valid; check the config") from None
    except (TimeoutError, httpx.TimeoutException):
        raise Unanswered(f"no answer from {host} in {step.timeout_s:g} s") from None
    except httpx.HTTPError:
        raise Unanswered(f"{host} closed the connection without an answer") from None
    if not 200 <= status < 300:
        raise StepFailed(f"{host} answered HTTP {status}")
    return f"HTTP {status}"
