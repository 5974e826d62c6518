"""Read pm2.log for one app's exits, and for the time zone of PM2's stamps."""

import re
from datetime import timedelta, timezone
from pathlib import Path

from msgspec import Struct

from collectors.correlate.buffer import ObservationBuffer
from collectors.model.events import Evidence, Kind, Proof
from collectors.model.observation import Draft, Timing
from collectors.model.patterns import lazy
from collectors.model.text import EXCERPT_CHARS, excerpt, printable
from collectors.model.views import ProcessView
from collectors.parse.envelopes import Lines
from collectors.parse.prefixes import split_supervisor_prefix
from collectors.parse.timestamps import Clock, Zone, parse_stamp
from collectors.sources.pm2.names import as_in_file_names

_CUE = lazy(rb"App \[|Stopping app:|exceeds --max-memory-restart|too many unstable restarts")
_APP = lazy(
    r"App \[(?P<name>.+):(?P<id>\d+)\] (?:(?P<online>online)"
    r"|exited with code \[(?P<code>-?\d+)\] via signal \[(?P<signal>\w+)\])"
)
_STOPPING = lazy(r"Stopping app:.+ id:(\d+)")
_OVER_MEMORY = lazy(r"Process (\d+) restarted because it exceeds")
_BANNER_TIME = lazy(rb"PM2 log: Time +: (.{10,80})")
_BANNER_SEARCH_BYTES = 8 << 20


def zone_of_daemon(log: Path) -> Zone:
    """This machine's zone, which knows about summer time, unless the daemon's banner shows another."""
    stamps = _BANNER_TIME.findall(_start_of(log))
    stamp = parse_stamp(stamps[-1].decode(errors="replace")) if stamps else None
    here = Zone()
    if stamp is None or stamp.offset_s is None or abs(stamp.offset_s) >= 86_400:
        return here
    if stamp.wall_s - stamp.offset_s in here.moments(stamp.wall_s):
        return here
    return Zone(timezone(timedelta(seconds=stamp.offset_s)))


def apps_started(log: Path) -> dict[str, str | None]:
    """Each app that the log saw come online, with the stamp of the first time."""
    started: dict[str, str | None] = {}
    for line in _start_of(log).decode(errors="replace").splitlines():
        if line.endswith("online") and (app := _APP.search(line)):
            started.setdefault(app["name"], split_supervisor_prefix(line)[0])
    return started


def _start_of(log: Path) -> bytes:
    try:
        if not log.is_file():
            return b""
        with log.open("rb") as file:
            return file.read(_BANNER_SEARCH_BYTES).replace(b"\r\n", b"\n")
    except OSError:
        return b""


class ExitState(Struct):
    clock: Clock
    serial: int = 0
    asked_to_stop: frozenset[str] = frozenset()  # PM2's ids
    over_memory: frozenset[str] = frozenset()
    ours_exited_last: bool = False  # the line that gives up names a script, not an app
    process: ProcessView | None = None


class ExitReader:
    def __init__(self, name: str, app: str, zone: Zone, clock: Clock) -> None:
        self.buffer = ObservationBuffer(name)
        self.state = ExitState(clock)
        self._app, self._zone = as_in_file_names(app), zone

    def feed(self, path: str, lines: Lines, now: float | None) -> None:
        for number, line in zip(lines.numbers, lines.data.split(b"\n"), strict=False):
            if _CUE.search(line):
                text = line.decode(errors="replace")
                self._read(printable(text[:EXCERPT_CHARS]), Evidence(path, excerpt(text), number), now)

    def _read(self, line: str, evidence: Evidence, now: float | None) -> None:
        """In the evidence, an app's name may be masked."""
        state = self.state
        if stopping := _STOPPING.search(line):
            state.asked_to_stop |= {stopping[1]}
        elif over := _OVER_MEMORY.search(line):
            state.over_memory |= {over[1]}
        elif app := _APP.search(line):
            is_ours = as_in_file_names(app["name"]) == self._app
            state.ours_exited_last = is_ours and not app["online"]
            if is_ours:
                self._read_ours(app, evidence, now)
            state.asked_to_stop -= {app["id"]}
            state.over_memory -= {app["id"]}
        elif state.ours_exited_last and "too many unstable restarts" in line:
            state.process = ProcessView("errored", live=False)

    def _read_ours(self, app: re.Match[str], evidence: Evidence, now: float | None) -> None:
        state = self.state
        state.serial += 1
        seen = Draft(
            serial=state.serial, evidence=(evidence,), reported_kind=Kind.PROCESS_EXIT, proof=Proof.OBSERVED
        )
        if stamp := parse_stamp(split_supervisor_prefix(evidence.text)[0] or ""):
            seen.set_time(state.clock.read(stamp, self._zone, now))
        elif now is not None:
            seen.time, seen.timing = now, Timing.ARRIVAL
        if app["online"]:
            state.process = ProcessView("online", live=False, started_at=seen.time)
            return
        state.process = ProcessView("stopped", live=False)
        if app["id"] in state.over_memory:
            seen.reason = "PM2 restarted it for going over its memory limit"
        elif app["id"] in state.asked_to_stop:
            return
        elif app["signal"] != "SIGINT":  # PM2 writes SIGINT when there was no signal at all
            seen.reason = f"killed by {app['signal']}"
        else:
            seen.reason = f"exited unasked with code {app['code']}"
        self.buffer.add(seen.frozen())
