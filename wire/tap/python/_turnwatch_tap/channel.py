"""Send one call to the recorder, over a connection of its own, without ever waiting for it.

`wire/recorder/frames.py` describes what is sent.
"""

from __future__ import annotations

import _socket
import _thread
import atexit
import os
import sys
import time
from _struct import pack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PATH_ENDS = (
    "/messages",
    "/completions",
    "/responses",
    "/interactions",
    "/api/chat",
    "/api/generate",
    ":generateContent",
    ":streamGenerateContent",
    ":rawPredict",
    ":streamRawPredict",
)
ID_HEADERS = (
    "x-claude-code-session-id",
    "session_id",
    "session-id",
    "x-claude-code-agent-id",
    "x-openai-subagent",
)
_HISTORY_FIELDS = (b'"messages"', b'"contents"', b'"input"', b'"prompt"')
_MOST_WAITING_BYTES = 16 << 20
_BUFFER_BYTES = 1 << 20  # so that most calls fit, and need no thread; Linux may grant less
_GIVE_UP_S = 5.0
_AT_EXIT_S = 1.0
_SO_NOSIGPIPE = 0x1022  # macOS
_SEND_FLAGS = getattr(_socket, "MSG_NOSIGNAL", 0)  # the agent may have let SIGPIPE be fatal

_address = ""
_behind: set[Call] = set()  # those that a thread is sending the rest of


def open_to(address: str) -> None:
    global _address
    _address = address
    _say_hello()
    os.register_at_fork(after_in_child=_say_hello)
    atexit.register(_wait_for_the_rest)


def begin(method: Any, target: Any, body: Callable[[], Any], headers: Any) -> Call | None:
    """None for a request that is no model call, of which nothing is copied."""
    try:
        path = str(target).partition("?")[0].rstrip("/").replace("%3A", ":")
        if str(method).upper() != "POST" or not path.endswith(PATH_ENDS):
            return None
        data = body()
        data = data.encode(errors="replace") if isinstance(data, str) else bytes(memoryview(data))
        names_model = b'"model"' in data or "/models/" in path or "/deployments/" in path
        if not (names_model or b'"messages"' in data) or not any(field in data for field in _HISTORY_FIELDS):
            return None
        ids = [
            f"{name}={value}"
            for name, value in dict(headers or {}).items()
            if str(name).lower() in ID_HEADERS
        ]
        call = Call()
        call.send(b"Q", "\n".join([str(os.getpid()), path, *ids]).encode(errors="replace"))
        call.send(b"B", data)
    except Exception:
        return None
    return call


class Call:
    def __init__(self) -> None:
        self._waiting: list[bytes] = []
        self._is_open, self._pid = True, os.getpid()
        self._sending = _thread.allocate_lock()  # never waited for: a finaliser may run while it is held
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            self._socket.setblocking(False)
            self._socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, _BUFFER_BYTES)
            if sys.platform == "darwin":
                self._socket.setsockopt(_socket.SOL_SOCKET, _SO_NOSIGPIPE, 1)
            self._socket.connect(_address)
        except OSError:
            self._socket.close()
            raise

    def status(
        self, code: int, encoding: Any = None, *, is_chunked: bool = False, length: Any = None
    ) -> None:
        self.send(b"S", f"{code}\n{encoding or ''}\n{'chunked' if is_chunked else length or ''}".encode())

    def data(self, chunk: Any) -> None:
        if chunk:
            self.send(b"D", bytes(chunk))

    def fail(self, error: BaseException) -> None:
        """What is no `Exception` is the agent's own doing: a cancelled task, a closed generator, Ctrl-C."""
        self.end(f"error {type(error).__name__}" if isinstance(error, Exception) else "left")

    def end(self, how: str) -> None:
        self.send(b"E", how.encode(), is_last=True)

    def send(self, kind: bytes, payload: bytes, *, is_last: bool = False) -> None:
        if not self._is_open or self._pid != os.getpid():
            return
        self._waiting.append(pack("<cdI", kind, time.time(), len(payload)) + payload)
        self._is_open = not is_last
        if self._flush() or self in _behind:
            if _behind and sum(call.waiting_bytes() for call in tuple(_behind)) > _MOST_WAITING_BYTES:
                self._is_open = False
            return
        _behind.add(self)
        try:
            _thread.start_new_thread(self._send_the_rest, ())
        except RuntimeError:
            _behind.discard(self)

    def waiting_bytes(self) -> int:
        return sum(map(len, tuple(self._waiting)))

    def _flush(self) -> bool:
        """True if nothing is left."""
        if not self._sending.acquire(False):
            return False
        try:
            while self._waiting:
                sent = self._socket.send(self._waiting[0], _SEND_FLAGS)
                if sent < len(self._waiting[0]):
                    self._waiting[0] = self._waiting[0][sent:]
                else:
                    del self._waiting[0]
            if not self._is_open:
                self._socket.close()
        except BlockingIOError:
            return False
        except OSError:
            self._give_up()
        finally:
            self._sending.release()
        return True

    def _send_the_rest(self) -> None:
        deadline = time.monotonic() + _GIVE_UP_S
        while not self._flush():
            if time.monotonic() > deadline and self._sending.acquire(False):
                self._give_up()
                self._sending.release()
            time.sleep(0.002)
        _behind.discard(self)
        self._flush()  # what was added in that very moment

    def _give_up(self) -> None:
        self._is_open = False
        self._waiting.clear()
        self._socket.close()

    def __del__(self) -> None:
        try:
            self.end("left")
        except Exception:  # Python may be shutting down
            pass


def _say_hello() -> None:
    """The recorder stays for as long as a process that has said this."""
    _behind.clear()
    try:
        Call().send(b"H", str(os.getpid()).encode(), is_last=True)
    except OSError:
        pass


def _wait_for_the_rest() -> None:
    deadline = time.monotonic() + _AT_EXIT_S
    while _behind and time.monotonic() < deadline:
        time.sleep(0.002)
