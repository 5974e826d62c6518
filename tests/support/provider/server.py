"""The server. The request's path picks the dialect, and the script picks the answer.

with Provider("ok,cut*3,ok") as provider:
    ...                       # POST to provider.url + "/v1/chat/completions"
    provider.play("overflow")  # from the next request on
"""

import json
import select
import ssl
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.provider.anthropic import Anthropic
from tests.support.provider.chat import OpenAIChat
from tests.support.provider.gemini import Gemini
from tests.support.provider.reply import Dialect, Json, Reply
from tests.support.provider.responses import OpenAIResponses
from tests.support.provider.script import BROKEN_STEPS, ERROR_STEPS, Script

ROUTES = {
    "/messages": Anthropic(),
    "/chat/completions": OpenAIChat(),
    "/responses": OpenAIResponses(),
    ":streamGenerateContent": Gemini(),
    ":generateContent": Gemini(),
}
_LONGEST_HANG_S = 120


@dataclass
class Request:
    method: str
    target: str  # the path and the query
    headers: Message
    body: bytes
    step: object = None
    client_left: bool = False  # during a hang

    @property
    def json(self) -> Json:
        try:
            return dict(json.loads(self.body))
        except (ValueError, TypeError):
            return {}


class Provider(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, script="ok", *, port: int = 0, base: int = 10_000, growth: int = 1_000) -> None:
        self.requests: list[Request] = []
        self._script = Script(script, base, growth)
        self._lock = threading.Lock()
        super().__init__(("127.0.0.1", port), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()

    def use_tls(self, authority) -> None:
        """Before it serves. `authority` is a `trustme.CA`."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = self.url.replace("http:", "https:")

    def play(self, script) -> None:
        """Drop what is left of the script, and go on with this one."""
        with self._lock:
            self._script.replace(script)

    def answer_to(self, request: Request, model: str) -> Reply:
        with self._lock:
            request.step, reply = self._script.advance(request.json, model)
            self.requests.append(request)
        return reply


class Exchange(BaseHTTPRequestHandler):
    """A step that is a function gets one of these, and answers with its public methods."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Provider

    def log_message(self, *_) -> None:
        """`Provider.requests` says it better."""

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_POST(self) -> None:
        asked = self.asked = Request(self.command, self.path, self.headers, self._read_body())
        path = self.path.partition("?")[0]
        reply = self.server.answer_to(asked, asked.json.get("model") or path.rpartition("/")[2].split(":")[0])
        dialect = next((found for end, found in ROUTES.items() if path.endswith(end)), None)
        if callable(asked.step):
            asked.step(self)
        elif dialect is None:
            self.send_json(404, {"error": {"message": "no such route"}})
        else:
            streamed = bool(asked.json.get("stream")) or path.endswith(":streamGenerateContent")
            self._play(asked.step, dialect, reply, streamed=streamed)

    do_GET = do_HEAD = do_PUT = do_DELETE = do_POST

    def send_whole(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self._begin(status, {"Content-Length": str(len(body)), **headers})
        if self.command != "HEAD":
            self.wfile.write(body)

    def send_json(self, status: int, body: Json) -> None:
        pause = {"Retry-After": "1"} if status == 429 else {}
        self.send_whole(status, json.dumps(body).encode(), {"Content-Type": "application/json", **pause})

    def begin_stream(self, headers: dict[str, str] | None = None) -> None:
        self._begin(
            200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **(headers or {})}
        )

    def send_chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end_stream(self) -> None:
        self.send_chunk(b"")

    def drop(self) -> None:
        self.close_connection = True

    def hang(self) -> None:
        # The socket turns readable once the client leaves.
        self.asked.client_left = bool(select.select([self.connection], [], [], _LONGEST_HANG_S)[0])
        self.drop()

    def _play(self, step: str, dialect: Dialect, reply: Reply, *, streamed: bool) -> None:
        if step == "overflow" and streamed and isinstance(dialect, OpenAIResponses):
            self._stream(dialect.failed_frames(reply, step), step)
        elif step in ERROR_STEPS:
            self.send_json(*dialect.error(step))
        elif streamed:
            self._stream(list(dialect.frames(reply)), step)
        elif step == "hang":
            self.hang()
        elif step in BROKEN_STEPS:  # there are no frames to stop between, so nothing is sent at all
            self.drop()
        else:
            self.send_json(200, dialect.whole(reply))

    def _stream(self, frames: list[str], step: str) -> None:
        self.begin_stream()
        for frame in frames:
            self.send_chunk(frame.encode())
        if step == "torn":
            self.send_chunk(frames[-1][:-20].encode())
            self.drop()
        elif step == "hang":
            self.hang()
        else:  # for "cut" too: HTTP ends properly, so only the missing finish reason gives it away
            self.end_stream()

    def _begin(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"X-Request-Id": f"req_{len(self.server.requests)}", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _read_body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)
