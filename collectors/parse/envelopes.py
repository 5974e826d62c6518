"""Take off what a supervisor wrapped around the agent's lines, and part the streams that it mixed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from collectors.model.patterns import lazy
from collectors.parse.fields import decode_json

DAEMON = "PM2"  # the name under which `pm2 logs` shows pm2.log
_COLOUR = lazy(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_SAVED_LINE = lazy(rb"(?:(\d+)\|(\S[^|]{0,80}?)|PM2) *\| ?(.*)", re.DOTALL)
_SAVED_HEADER = lazy(rb"(.+) last \d+ lines:")
_FORMAT_LINE = lazy(rb"timestamp=(\S+) app=(.+?) id=\d+ type=(out|err|error) message=(.*)", re.DOTALL)
_MAX_PARTIAL = 8 << 20


class Lines(NamedTuple):
    data: bytes
    numbers: Sequence[int]  # each line's number in the file


Stream = tuple[str | None, str]  # the app, where the file names one, and "out", "err" or ""


def envelope_for(sample: bytes) -> "Envelope":
    lines = [line for line in cleaned(sample[:200_000]).splitlines()[:60] if line.strip()]
    if any(line.startswith(b"{") and _chunk_of(line) for line in lines[:5]):
        return JsonChunks()
    saved = sum(bool(_SAVED_LINE.match(line) or _FORMAT_LINE.match(line)) for line in lines)
    if any(line.startswith(b"[TAILING]") for line in lines[:5]) or saved * 2 > len(lines):
        return SavedPm2Logs()
    return Bare()


def cleaned(data: bytes) -> bytes:
    if b"\x1b" in data:
        data = b"".join(_without_colours(data))
    if b"\xc2" in data:  # the first byte of a no-break space, which alone is found ten times as fast
        data = data.replace(b"\xc2\xa0", b" ")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    return data.replace(b"\0", b"") if b"\0" in data else data


def _without_colours(data: bytes) -> Iterator[bytes]:
    """`find` leaps to the next coloured line far sooner than a pattern does."""
    done = 0
    while (start := data.find(b"\x1b", done)) >= 0:
        yield data[done:start]
        done = data.find(b"\n", start) + 1 or len(data)
        yield _COLOUR.sub(b"", data[start:done])
    yield data[done:]


class Bare(Struct, tag=True):
    def open(self, data: bytes, first_line: int) -> dict[Stream, Lines]:
        data = cleaned(data)
        if first_line == 1 and data.find(b"\n") == len(data) - 1:  # lines that end in a bare CR
            data = data.replace(b"\r", b"\n")
        return {(None, ""): Lines(data, range(first_line, 1 << 62))}


class _Sorter:
    def __init__(self) -> None:
        self._lines: defaultdict[Stream, list[bytes]] = defaultdict(list)
        self._numbers: defaultdict[Stream, list[int]] = defaultdict(list)

    def add(self, stream: Stream, number: int, line: bytes) -> None:
        self._lines[stream].append(line + b"\n")
        self._numbers[stream].append(number)

    def streams(self) -> dict[Stream, Lines]:
        return {
            key: Lines(cleaned(b"".join(lines)), self._numbers[key]) for key, lines in self._lines.items()
        }


def _numbered(data: bytes, first_line: int) -> Iterable[tuple[int, bytes]]:
    return enumerate(data.replace(b"\r\n", b"\n").split(b"\n")[:-1], first_line)


def _chunk_of(line: bytes) -> tuple[Stream, str, str] | None:
    """The stream, stamp and text of a record of PM2's `log_type: json` or Docker's `json-file`."""
    record = decode_json(line)
    if not isinstance(record, dict):
        return None
    if "process_id" in record and "app_name" in record and isinstance(record.get("message"), str):
        stream = (str(record["app_name"]), "out" if record.get("type") == "out" else "err")
        return stream, str(record.get("timestamp") or ""), record["message"]
    if isinstance(record.get("log"), str) and record.get("stream") in ("stdout", "stderr"):
        return (None, record["stream"][3:]), str(record.get("time") or ""), record["log"]
    return None


class JsonChunks(Struct, tag=True):
    """A record holds a chunk of a pipe: several lines, or part of one."""

    partial: dict[str, str] = field(default_factory=dict)

    def open(self, data: bytes, first_line: int) -> dict[Stream, Lines]:
        sorter = _Sorter()
        for number, line in _numbered(data, first_line):
            chunk = _chunk_of(line)
            if chunk is None:
                if b'"process_event"' not in line:
                    sorter.add((None, ""), number, line)
                continue
            stream, stamp, text = chunk
            key = f"{stream[1]} {stream[0]}"
            *whole, rest = (self.partial.pop(key, "") + text).split("\n")
            # `pm2 logs --json` strips the newlines. A line is only ever split at the size of a pipe's buffer.
            if rest and (whole or len(text) >= 8192) and len(rest) < _MAX_PARTIAL:
                self.partial[key] = rest
            elif rest:
                whole.append(rest)
            prefix = f"{stamp.rstrip(': ')}: " if stamp else ""
            for one in whole:
                sorter.add(stream, number, (prefix + one).encode(errors="replace"))
        return sorter.streams()


class SavedPm2Logs(Struct, tag=True):
    """`pm2 logs > file`: the end of each file in turn, then live lines of all apps as they came."""

    names: dict[str, str] = field(default_factory=dict)  # by PM2's id: the first part cuts names short
    section: tuple[str, str] | None = None

    def open(self, data: bytes, first_line: int) -> dict[Stream, Lines]:
        sorter = _Sorter()
        for number, coloured in _numbered(data, first_line):
            line = cleaned(coloured)
            if saved := _SAVED_LINE.match(line):
                sorter.add(self._stream(saved, coloured), number, saved[3])
            elif formatted := _FORMAT_LINE.match(line):
                stamp = re.sub(rb"^(\d{4}-\d\d-\d\d)-", rb"\1T", formatted[1])
                stream = (formatted[2].decode(errors="replace"), formatted[3][:3].decode())
                sorter.add(stream, number, stamp + b": " + formatted[4])
            elif header := _SAVED_HEADER.fullmatch(line):
                self.section = parse_log_name(header[1].decode(errors="replace").rpartition("/")[2])
            elif not line.strip():
                self.section = None
        return sorter.streams()

    def _stream(self, saved: re.Match[bytes], coloured: bytes) -> Stream:
        if saved[1] is None:
            return DAEMON, ""
        shown = saved[2].decode(errors="replace")
        was_cut = self.section is not None and len(saved[1]) + 1 + len(shown) >= 10
        name = self.names.setdefault(
            saved[1].decode(), self.section[0] if self.section and was_cut else shown
        )
        if coloured.startswith((b"\x1b[31m", b"\x1b[32m")):
            return name, "err" if coloured.startswith(b"\x1b[31m") else "out"
        return name, self.section[1] if self.section else ""


Envelope = Bare | JsonChunks | SavedPm2Logs


_STREAM_LOG = lazy(r"(?P<app>.+?)[-._](?:std)?(?P<stream>out|err)(?:ors?|put)?(?:-\d+)?", re.IGNORECASE)


_BARE_STREAM = lazy(r"(?:std)?(?P<stream>out|err)(?:ors?|put)?(?:-\d+)?|combined|all", re.IGNORECASE)


def parse_log_name(file_name: str) -> tuple[str, str]:
    """The app ("" if the name does not say) and the stream ("out", "err", or "" for both)."""
    path = Path(file_name.removesuffix(".gz"))
    stem = path.stem
    if path.suffix in (".out", ".err"):
        return stem, path.suffix[1:]
    if named := _BARE_STREAM.fullmatch(stem):
        return "", (named["stream"] or "").lower()
    if named := _STREAM_LOG.fullmatch(stem):
        return named["app"], named["stream"].lower()
    return re.sub(r"[-._]combined(-\d+)?$", "", stem), ""
