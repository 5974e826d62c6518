"""The `[[alerts]]` tables."""

from typing import Any

from breaker.settings import AlertTarget, Secret
from turnwatch.config.entry import Entry
from turnwatch.config.outside import Request, command

ALERT_KINDS = {"discord": (), "slack": (), "ntfy": ("headers",), "webhook": ("headers",), "run": ()}


def read_alerts(entry: Entry) -> tuple[AlertTarget, ...]:
    targets = (_read_alert(item) for item in entry.items())
    return tuple(dict.fromkeys(target for target in targets if target))


def read_heartbeat(entry: Entry) -> Secret | None:
    request = Request(entry, None)
    return request.url if request.usable(entry, "heartbeat") else None


def _read_alert(entry: Entry) -> AlertTarget | None:
    if not isinstance(entry.raw, dict):
        entry.fail('each alert is a table: [[alerts]], and below it a line like discord = "env:NAME".')
    kind: Any
    kind, keys = entry.one_of(ALERT_KINDS)
    if kind == "run":
        return AlertTarget(kind, argv=command(keys[kind]), cwd=entry.folder)
    request = Request(keys[kind], keys.get("headers"), needs_topic=kind == "ntfy")
    if not request.usable(keys[kind], "alert"):
        entry.reading.unusable_alerts += 1
        return None
    return AlertTarget(kind, request.url, headers=request.headers)
