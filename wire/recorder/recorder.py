"""Take the taps' connections, and write a record for each call, for as long as the agent lives."""

import os
import selectors
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import structs

from collectors.profiles.rules import Rules
from collectors.sources.runs import RUN_FILE, Run, is_running
from wire.dialects import dialect_for
from wire.dialects.shapes import mapping, parse
from wire.observer import Observer
from wire.record import Attempt
from wire.recorder.exchange import LOST, Exchange
from wire.recorder.frames import Frame, Letter, take_frames
from wire.recorder.store import Store, Trace
from wire.tally import Tally
from wire.under_way import UnderWay

_TICK_S = 1.0
_GATHER_S = 0.01  # a stream is taken many frames at a time, so that the agent need not wake us for each
_ABANDONED_S = 2.0  # a client may stop reading at the finish reason, and never close the reply
_EXPIRE_EVERY_S = 3600.0
_READ_BYTES = 1 << 20


@dataclass(eq=False)
class _Connection:
    socket: socket.socket
    received: bytearray = field(default_factory=bytearray)
    request: Frame | None = None
    exchange: Exchange | None = None
    is_over: bool = False
    was_looked_at: bool = False  # since it last sent something


class Recorder:
    def __init__(self, listener: socket.socket, store: Store, run: Run, rules: Rules) -> None:
        self._listener, self._store, self._run = listener, store, run
        self._observer, self._under_way = Observer(store.key(), rules), UnderWay(store.path)
        self._selector = selectors.DefaultSelector()
        self._connections: list[_Connection] = []
        self._pids = {run.pid}
        self._is_stopping = False

    def run(self, upkeep: Callable[[], None]) -> None:
        """Until every tapped process has ended, or SIGTERM. `upkeep` is called about once a second."""
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "_is_stopping", True))
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._learn_from_others(is_of_this_run=False)
        self._take_all()
        self._describe(recorder_pid=os.getpid())
        ticked_at = expired_at = -_EXPIRE_EVERY_S
        while not self._is_stopping:
            if self._selector.select(_TICK_S):
                if not any(one.received for one in self._connections):  # else a large frame is half read
                    time.sleep(_GATHER_S)
                self._take_all()
            if (now := time.monotonic()) - ticked_at >= _TICK_S:
                ticked_at = now
                self._tick()
                upkeep()
            if now - expired_at > _EXPIRE_EVERY_S:
                expired_at = now
                self._store.expire(time.time())
        self._take_all()
        for connection in self._connections:
            self._finish(connection, LOST)
        self._describe(has_ended=not self._pids)

    def _tick(self) -> None:
        was_alone = not self._pids
        self._pids = set(filter(is_running, self._pids))
        # One more second, because a shell may have left a child behind that has yet to say hello.
        self._is_stopping |= was_alone and not self._pids
        if not (self._store.folder / RUN_FILE).exists():
            self._store.describe(self._run)
        for connection in self._connections:
            exchange = connection.exchange
            if (
                exchange
                and not connection.was_looked_at
                and time.time() - exchange.last_heard_at > _ABANDONED_S
            ):
                connection.was_looked_at = True
                if exchange.judged(LOST).tally.is_complete:
                    self._finish(connection, LOST)

    def _take_all(self) -> None:
        """The newest connection is read first, so the end of one call is in hand before the next one begins."""
        with suppress(OSError):
            while True:
                connection = _Connection(self._listener.accept()[0])
                connection.socket.setblocking(False)
                self._selector.register(connection.socket, selectors.EVENT_READ)
                self._connections.append(connection)
        frames = [(frame, one) for one in self._connections[::-1] for frame in self._read(one)[::-1]][::-1]
        for frame, connection in sorted(frames, key=lambda pair: pair[0].time):
            try:
                self._take(connection, frame)
            except Exception:  # one odd call must not end the recording of the others
                connection.is_over = True
        for connection in [one for one in self._connections if one.is_over]:
            self._finish(connection, LOST)
            self._selector.unregister(connection.socket)
            connection.socket.close()
            self._connections.remove(connection)

    def _read(self, connection: _Connection) -> list[Frame]:
        try:
            while data := connection.socket.recv(_READ_BYTES):
                connection.received += data
                connection.was_looked_at = False
            connection.is_over = True
        except OSError as error:
            connection.is_over = not isinstance(error, BlockingIOError)
        try:
            return take_frames(connection.received)
        except ValueError:
            connection.is_over = True
            return []

    def _take(self, connection: _Connection, frame: Frame) -> None:
        match frame.letter, connection.exchange:
            case Letter.HELLO | Letter.REQUEST, _:
                self._pids.add(int(frame.lines[0]))
                connection.request = frame if frame.letter is Letter.REQUEST else None
                if not self._run.was_entered:
                    self._describe(was_entered=True)
            case Letter.BODY, None:
                self._begin(connection, frame.payload)
            case Letter.STATUS, Exchange() as exchange:
                exchange.begin_reply(frame)
            case Letter.DATA, Exchange() as exchange:
                exchange.add(frame)
            case Letter.END, _:
                self._finish(connection, frame.lines[0], frame.time)

    def _begin(self, connection: _Connection, body: bytes) -> None:
        request, connection.request = connection.request, None
        if request is None or (dialect := dialect_for("POST", request.lines[1])) is None:
            return
        fields = mapping(parse(body))
        headers = {
            name.lower(): value for name, _, value in (line.partition("=") for line in request.lines[2:])
        }
        self._learn_from_others(is_of_this_run=True)
        if (seen := self._observer.request(fields, headers, request.time)) is None and body:
            return
        ask = dialect.ask(request.lines[1], fields)
        connection.exchange = Exchange(
            dialect, ask, Attempt(1, dialect.name, ask.model, request.time, Tally(), seen)
        )
        self._under_way.add(connection.exchange.attempt)

    def _finish(self, connection: _Connection, how: str, ended_at: float | None = None) -> None:
        if connection.request is not None:
            self._begin(connection, b"")  # its body never came, but there was a call
        exchange, connection.exchange = connection.exchange, None
        if exchange is None:
            return
        try:
            attempt = exchange.judged(how)
            if attempt.status is not None and 300 <= attempt.status < 400:
                return  # the client follows it with another request
            record, outcome = self._observer.record(attempt, ended_at or exchange.last_heard_at)
            if how.startswith("error ") and record.error is None and attempt.broke is not None:
                record = structs.replace(record, error=f"the client raised {how.split()[1][:60]}")
            self._store.add(
                record, attempt.request and Trace(os.getpid(), attempt.request.placement, outcome)
            )
        except Exception:  # as in `_take_all`
            return
        finally:
            self._under_way.remove(exchange.attempt)

    def _learn_from_others(self, *, is_of_this_run: bool) -> None:
        conversations = self._observer.conversations
        for trace in self._store.new_traces():
            if not is_of_this_run or trace.recorder != os.getpid():
                conversations.begin(trace.placement, trace.outcome.ended_at, is_of_this_run=is_of_this_run)
                conversations.end(trace.placement, trace.outcome)

    def _describe(self, **changes: object) -> None:
        self._run = structs.replace(self._run, **changes)
        self._store.describe(self._run)
