"""The provider's side. Whatever a request says, it goes to the one host that was named."""

from collections.abc import AsyncIterator

import httpx

from wire.guard.headers import Headers, end_to_end

# The client has timeouts of its own for the rest, and the request ends when it leaves.
_TIMEOUTS = httpx.Timeout(None, connect=10.0).as_dict()
_DEFAULT_PORTS = {"http": 80, "https": 443}
_LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_HIGHEST_PORT = 65_535


class Broken(Exception):
    """The connection failed. The message never holds the URL, whose query may hold a key."""


class Reply:
    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        self.headers: Headers = list(response.headers.raw)
        self._response = response
        self._chunks = response.aiter_raw()

    async def read(self) -> bytes | None:
        """The next bytes as they were sent, or None at the end."""
        try:
            return await anext(self._chunks, None)
        except (httpx.TransportError, OSError) as error:
            raise Broken(type(error).__name__) from None

    async def aclose(self) -> None:
        await self._response.aclose()


class Upstream:
    def __init__(self, url: str) -> None:
        """Raises ValueError, in words for the user."""
        self._url = _checked(url)
        self.host = self._url.netloc.decode()
        self.prefix = self._url.raw_path.decode().rstrip("/")
        # A bare transport follows no redirect, keeps no cookie, adds no header, logs no URL and
        # takes no proxy from the environment.
        self._transport = httpx.AsyncHTTPTransport(
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20)
        )

    def is_at(self, loopback_port: int) -> bool:
        port = self._url.port or _DEFAULT_PORTS[self._url.scheme]
        return self._url.host in _LOOPBACK_NAMES and port == loopback_port

    async def send(
        self, method: str, path: str, query: bytes, headers: Headers, body: bytes | AsyncIterator[bytes]
    ) -> Reply:
        target = (self.prefix + path).encode("latin-1") + (b"?" + query if query else b"")
        request = httpx.Request(
            method,
            self._url,
            headers=end_to_end(headers, b"host", b"expect"),
            content=body,
            # Given as the target, the path is sent byte for byte and is never parsed as a URL.
            extensions={"timeout": _TIMEOUTS, "target": target},
        )
        try:
            return Reply(await self._transport.handle_async_request(request))
        except httpx.ConnectError as error:
            raise Broken(str(error) or "cannot connect") from None
        except (httpx.TransportError, OSError) as error:
            raise Broken(type(error).__name__) from None

    async def aclose(self) -> None:
        await self._transport.aclose()


def _checked(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_valid = url.scheme in _DEFAULT_PORTS and url.host and 0 <= (url.port or 0) <= _HIGHEST_PORT
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid:
        raise ValueError("it must be an http or https URL, such as https://api.anthropic.com")
    if url.userinfo or "?" in text or "#" in text:
        raise ValueError("it must have no password, query or fragment. The agent sends its own key")
    return url
