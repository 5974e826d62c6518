"""Which requests the guard accepts, and which headers cross it."""

import re
from urllib.parse import unquote

Headers = list[tuple[bytes, bytes]]

_HOP_BY_HOP = frozenset(
    {b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"}
    | {b"te", b"trailer", b"transfer-encoding", b"upgrade"}
)
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


def value_of(headers: Headers, name: bytes) -> str:
    """In lower case, and empty if there is none."""
    return b", ".join(value for key, value in headers if key.lower() == name).decode("latin-1").lower()


def end_to_end(headers: Headers, *also_without: bytes) -> Headers:
    """Without those that concern one connection only."""
    named = {name.strip().encode("latin-1") for name in value_of(headers, b"connection").split(",")}
    if value_of(headers, b"transfer-encoding"):
        named.add(b"content-length")
    dropped = _HOP_BY_HOP.union(named, also_without)
    return [(name, value) for name, value in headers if name.lower() not in dropped]


def refusal(path: str, headers: Headers) -> tuple[int, str] | None:
    """The status and the reason, for a request that must not be passed on."""
    if not path.startswith("/"):
        return 400, "this is not a forward proxy. Set it as the agent's base URL, not as HTTP_PROXY."
    if ".." in re.split(r"[/\\]", unquote(path)):
        return 400, "a path with .. in it could leave the upstream's prefix. Send the plain path."
    # A page whose own name has been pointed at 127.0.0.1 still sends that name.
    if not _LOOPBACK_HOST.fullmatch(value_of(headers, b"host")):
        return 403, "the Host header is not a loopback name. Call the guard as 127.0.0.1 or localhost."
    if value_of(headers, b"origin") or value_of(headers, b"sec-fetch-site") not in ("", "none"):
        return 403, "requests from web pages are refused. Send it without Origin and Sec-Fetch-Site."
    if "websocket" in value_of(headers, b"upgrade"):  # on this status, Codex goes over to HTTP at once
        return 426, "WebSockets are not carried. Set the agent to use HTTP."
    return None
