"""A notice as each service wants it: within its limits, and with nothing in it that pings or formats."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from breaker.alerts.notice import Notice
from breaker.alerts.queue import QueuedAlert
from breaker.settings import Secret
from collectors.model.patterns import lazy
from collectors.model.phrases import clock, percent
from collectors.model.text import one_line

_SIGNS = {"critical": "🔴", "warning": "🟠", "resolved": "🟢", "info": "🔵"}
_NTFY_PRIORITIES = {"critical": 5, "warning": 4, "resolved": 3, "info": 3}
_LATE_S = 120
_LONGEST_FIELD = 1500
_DISCORD_SUPPRESS_EMBEDS = 4
# Where a mention or a link begins. Plain webhooks too may end up in a chat.
_LIVE_SPOTS = lazy(r"@(?=\S)|<(?=[!@#])|:(?=//)")
# A lone underscore inside a word is not markup, and agents' names often have one.
_DISCORD_MARKUP = lazy(r"[\\*~`|\[\]<>#]|^-|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")

Escape = Callable[[str], str]


class Post(Struct, frozen=True):
    url: Secret
    json: dict[str, Any]


def discord(url: Secret, alert: QueuedAlert, now: float) -> Post:
    def escape(text: str) -> str:
        return _DISCORD_MARKUP.sub(r"\\\g<0>", text)

    parts = urlsplit(url.reveal())
    # Without `wait`, Discord reports success for a message that it failed to save.
    query = "&".join([*(q for q in parts.query.split("&") if q and not q.startswith("wait=")), "wait=true"])
    content = "\n".join(_lines(alert, now, 2000, escape))
    return Post(
        Secret(parts._replace(query=query).geturl()),
        {"content": content, "allowed_mentions": {"parse": []}, "flags": _DISCORD_SUPPRESS_EMBEDS},
    )


def slack(url: Secret, alert: QueuedAlert, now: float) -> Post:
    def escape(text: str) -> str:
        return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")

    text = "\n".join(_lines(alert, now, 3900, escape))
    return Post(url, {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})


def ntfy(url: Secret, alert: QueuedAlert, now: float) -> Post:
    """As JSON to the server's root, because a title in a header cannot be any text."""
    parts = urlsplit(url.reveal())
    root, _, topic = parts.path.rstrip("/").rpartition("/")
    title, *rest = _lines(alert, now, 3900)
    return Post(
        Secret(parts._replace(path=f"{root}/").geturl()),
        {
            "topic": topic,
            "title": title,
            "message": "\n".join(rest) or title,
            "priority": _NTFY_PRIORITIES[alert.notice.level],
        },
    )


def webhook(url: Secret, alert: QueuedAlert, now: float) -> Post:
    return Post(url, as_json(alert, now))


POSTS = {"discord": discord, "slack": slack, "ntfy": ntfy, "webhook": webhook}


def as_json(alert: QueuedAlert, now: float) -> dict[str, Any]:
    notice = alert.notice
    return {
        "schema": 1,
        "id": alert.id,
        "time": datetime.fromtimestamp(alert.time, UTC).isoformat(timespec="seconds"),
        "agent": one_line(notice.agent),
        "level": notice.level,
        "title": _inert(notice.title, _LONGEST_FIELD),
        "body": _inert(notice.body, _LONGEST_FIELD),
        "advice": _inert(notice.advice, _LONGEST_FIELD),
        "tokens": notice.tokens,
        "window": notice.window,
        "text": "\n".join(_lines(alert, now, 3900)),
    }


def _lines(alert: QueuedAlert, now: float, limit: int, escape: Escape = str) -> list[str]:
    """The heading first. The longest field gives way, so that the next step is never cut off the end."""
    notice = alert.notice
    room = _LONGEST_FIELD
    while True:
        agent, title = (escape(_inert(text, min(room, 100))) for text in (notice.agent, notice.title))
        body, advice = (escape(_inert(text, room)) for text in (notice.body, notice.advice))
        lines = [
            f"{_SIGNS[notice.level]} {agent}: {title}",
            body,
            _context(notice),
            advice and f"Next: {advice}",
            f"Delayed: this was raised at {clock(alert.time, now)}." if now - alert.time > _LATE_S else "",
        ]
        # Bytes are the strictest way to count, whichever a service uses.
        if len("\n".join(lines).encode()) <= limit:
            return [line for line in lines if line]
        room = room * 3 // 4


def _inert(text: str, limit: int) -> str:
    return _LIVE_SPOTS.sub("\\g<0>\u200b", one_line(text, limit))


def _context(notice: Notice) -> str:
    if notice.tokens is None:
        return ""
    if not notice.window:
        return f"Context: {notice.tokens:,} tokens"
    return (
        f"Context: {notice.tokens:,} of {notice.window:,} tokens ({percent(notice.tokens / notice.window)})"
    )
