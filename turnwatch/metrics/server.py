"""The HTTP endpoint. The engine only leaves its newest snapshot here, so no scraper can hold it up.

prometheus_client's own server has no limit on connections or on idle time, so it is not used.
"""

import re
import socket
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from breaker.views import Snapshot
from turnwatch.errors import UserError
from turnwatch.metrics.exposition import CONTENT_TYPE, Exposition

# Idle connections must not use up the file descriptors that a reset needs.
MAX_CONNECTIONS = 32
_FIRST_READING_WAIT_S = 5.0  # half of Prometheus's default timeout
_ADDRESS = re.compile(r"(?:\[([\w:.%]+)\]|([\w.-]+)):([0-9]{1,5})", re.ASCII)


class MetricsServer(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, address: str) -> None:
        """Takes the port at once, or raises `UserError`."""
        self._snapshot: Snapshot | None = None
        self._is_read = threading.Event()
        self._exposition, self._writing = Exposition(), threading.Lock()
        self._connections = threading.Semaphore(MAX_CONNECTIONS)
        host, port = _parse(address)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise UserError(
                f"Cannot serve metrics on {address}: {error.strerror}. "
                "Give --metrics an address of this machine and a free port."
            ) from None
        self.url = f"http://{address.rpartition(':')[0]}:{self.server_address[1]}/metrics"
        threading.Thread(target=self.serve_forever, name="metrics", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def on_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        if all(agent.view.reading is None for agent in snapshot.agents):
            self._is_read.set()

    def text(self) -> str | None:
        """None before the first snapshot."""
        self._is_read.wait(_FIRST_READING_WAIT_S)
        with self._writing:
            return self._exposition.text(self._snapshot) if self._snapshot else None

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._connections.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # the scraper has hung up
                super().finish_request(request, client_address)
        finally:
            self._connections.release()


class _Handler(BaseHTTPRequestHandler):
    server: MetricsServer
    server_version, sys_version = "turnwatch", ""
    timeout = 10

    def do_GET(self) -> None:
        if self.path.partition("?")[0] != "/metrics":
            self._answer(HTTPStatus.NOT_FOUND, "The metrics are at /metrics.\n")
        elif (text := self.server.text()) is None:
            self._answer(HTTPStatus.SERVICE_UNAVAILABLE, "Still looking for agents.\n")
        else:
            self._answer(HTTPStatus.OK, text)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each scrape would bury what `watch` has to say."""

    def _answer(self, status: HTTPStatus, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", CONTENT_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


def _parse(address: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(address)
    if found is None or int(found[3]) > 65_535:
        raise UserError(
            "--metrics takes HOST:PORT, like 127.0.0.1:9464 for this machine alone, "
            "or 0.0.0.0:9464 for anyone who can reach it."
        )
    return found[1] or found[2], int(found[3])
