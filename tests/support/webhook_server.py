"""A loopback webhook that records what it gets and answers on cue."""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import wait_for

TOKEN = "s3cr3t-t0ken"


@dataclass
class Answer:
    status: int = 204
    body: str = ""
    headers: dict = field(default_factory=dict)
    hang: bool = False  # send a byte now and then, and never finish


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    time: float

    @property
    def json(self):
        return json.loads(self.body)


class WebhookServer:
    """Use it in a `with`. It gives the answers that were cued, and after them `usual`."""

    def __init__(self, tls=None):
        self.requests = []
        self.usual = Answer()
        self._cued = deque()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.webhook = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/hook/{TOKEN}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def cue(self, *answers):
        self._cued.extend(answers)

    def wait_for(self, count):
        wait_for(lambda: len(self.requests) >= count)
        return self.requests

    def serve(self, handler):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        answer = self._cued.popleft() if self._cued else self.usual
        self.requests.append(Request(handler.command, handler.path, handler.headers, body, time.time()))
        if answer.hang:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not self._closed.wait(0.05):
                handler.wfile.write(b".")
            return
        handler.send_response(answer.status)
        for name, value in {**answer.headers, "Content-Length": len(answer.body.encode())}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(answer.body.encode())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(ConnectionError):
            self.server.webhook.serve(self)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def log_message(self, *_):
        """The default prints every path."""
