"""How to speak of a target without giving away its URL."""

import ipaddress
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import urlsplit

from breaker.settings import AlertTarget, Secret
from collectors.model.text import one_line

_SERVICES = {"discord": "Discord", "slack": "Slack", "ntfy": "ntfy", "webhook": "webhook"}


def host_of(url: Secret) -> str:
    try:
        return one_line(urlsplit(url.reveal()).hostname or "no host")
    except ValueError:
        return "no host"


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def label(target: AlertTarget) -> str:
    if target.url is None:
        return f"command ({one_line(PurePath(target.argv[0]).name)})"
    return f"{_SERVICES[target.kind]} ({host_of(target.url)})"


def labels(targets: Sequence[AlertTarget]) -> list[str]:
    """Targets that would look the same are numbered in the order of the config."""
    plain = [label(target) for target in targets]
    return [
        name if plain.count(name) == 1 else f"{name} no. {plain[: place + 1].count(name)}"
        for place, name in enumerate(plain)
    ]
