"""The last lines of a log, as they are to be shown."""

from contextlib import closing
from pathlib import Path

from collectors.logs.logfile import LogFile, Place
from collectors.text import mask_secrets, printable, shorten

_BYTES = 128 << 10
_LINES = 1000
_LINE_CHARS = 2000


def last_lines(path: Path) -> list[str]:
    """Raises OSError."""
    with closing(LogFile(path)) as file:
        start = 0 if path.suffix == ".gz" else max(file.stat().st_size - _BYTES, 0) & ~1
        file.place = Place(offset=start)
        data = b""
        while more := file.read(to_end=True):
            data = (data + more)[-2 * _BYTES :]
    lines = data.decode(errors="replace").split("\n")[1 if start else 0 : -1]  # the first is a fragment
    return [
        shorten(mask_secrets(printable(line[: 2 * _LINE_CHARS])), _LINE_CHARS) for line in lines[-_LINES:]
    ]
