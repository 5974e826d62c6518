"""The HTTP client for alerts, heartbeats and hooks. httpx is slow to import, so import this on first use."""

import logging
import ssl
import urllib.request
from urllib.parse import urlsplit

import certifi
import httpx

from breaker.alerts.labels import host_of, is_loopback
from breaker.settings import Secret

# Discord may block a client that does not name itself in this form.
_FOR_DISCORD = "DiscordBot (turnwatch, 1)"


def client_for(url: Secret, timeout_s: float, *, is_discord: bool = False) -> httpx.Client:
    """httpx would set up every proxy of the environment, and fail on one that this URL does not need."""
    logging.getLogger("httpx").setLevel(logging.WARNING)  # at INFO it logs whole URLs
    if urlsplit(url.reveal()).scheme == "http":
        trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # certificates are slow to load, and none is needed
    else:
        trusted = ssl.create_default_context()  # the system's certificates, or those in SSL_CERT_FILE
        trusted.load_verify_locations(certifi.where())  # some builds of Python for macOS find none
    return httpx.Client(
        headers={"User-Agent": _FOR_DISCORD if is_discord else "turnwatch"},
        proxy=_proxy_for(url),
        timeout=timeout_s,
        trust_env=False,
        verify=trusted,
    )


def _proxy_for(url: Secret) -> str | None:
    parts = urlsplit(url.reveal())
    if is_loopback(host_of(url)) or urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return proxy if proxy is None or "://" in proxy else f"http://{proxy}"
