"""A config file's bytes, however an editor saved them, and the TOML in them."""

import hashlib
import os
import re
import stat
import tomllib
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

import charset_normalizer
from msgspec import Struct
from msgspec.structs import replace

from collectors.model.text import mask_secrets, one_line
from turnwatch.errors import UserError

MAX_BYTES = 1_000_000
# The first that fits is taken. The library's own ranking would take some UTF-8 for cp1252.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
# What the offending line looks like, and the fix. The line itself may hold a secret and is never shown.
_HINTS = (
    (r"[“”„‘’«»]", 'It has curly quotes, as word processors type them: use straight ones (").'),
    ("[\u00a0\u200b\u202f\u3000\ufeff]", "It has an invisible or no-break space: type the line again."),
    (r'"[^"]*\\[^"\\]', "A backslash in double quotes is an escape: use / or single quotes."),
    (r"^\s*```", "This is a Markdown fence: remove the line."),
    (r"^\s*(//|;)", "Comments start with #."),
    (r"^\s*[\w-]+\s*:", "Write key = value, not key: value."),
    (r"=\s*\d+([, ]\d{3})+", "Write large numbers as 200_000."),
    (r"(?i)=\s*(true|false|yes|no|on|off)\s*(#|$)", "Write true or false, in lower case."),
    (r"""^[^"'#]*=\s*[^\s"'\[{]""", 'Text, paths and durations need quotes: key = "value".'),
    (r"^\s*\w[^=]*$", "Write key = value, or start the line with # to make it a comment."),
)


class Document(Struct, frozen=True):
    path: Path
    data: bytes = b""
    encoding: str = "utf-8"
    newline: str = "\n"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def text(self) -> str:
        return self.data.decode(self.encoding).replace(self.newline, "\n")

    def with_text(self, text: str) -> "Document":
        """Other text, saved the same way. What the encoding lacks becomes a TOML escape."""
        encoded = text.replace("\n", self.newline).encode(self.encoding, "backslashreplace")
        return replace(self, data=encoded)

    def parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise UserError(self._syntax_message(str(error))) from None

    def _syntax_message(self, error: str) -> str:
        lines = self.text.rstrip().split("\n")
        problem, _, place = error.partition(" (at ")
        found = re.match(r"line (\d+)", place)
        number = min(int(found[1]), len(lines)) if found else len(lines)
        hints = (hint for look, hint in _HINTS if re.search(look, lines[number - 1][:500]))
        if re.search("twice|overwrite|Duplicate", problem):
            fix = "A key or table is given twice: keep one."
        else:
            fix = next(hints, "Check the quotes, commas and brackets on this line and the one before.")
        return f"{self.path}, line {number}: not valid TOML ({one_line(mask_secrets(problem), 100)}). {fix}"


def locate(path: Path) -> Path:
    """One spelling for each place. A link to a config stays a link: paths are relative to where it is."""
    with suppress(OSError, RuntimeError):
        path = path.expanduser()
        return Path(os.path.realpath(path.parent), path.name)
    return path


def read_document(path: Path) -> Document:
    path = locate(path)
    data = _read_bytes(path)
    fitting = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf)
    found = min(filter(_is_text, fitting), key=lambda one: _ENCODINGS.index(one.encoding), default=None)
    if found is None:
        raise UserError(f"{path}: this is not a text file. Save the config as plain UTF-8 text.")
    encoding = "utf_8_sig" if found.bom and found.encoding == "utf_8" else found.encoding
    return Document(path, data, encoding, _newline(str(found)))


def _is_text(decoded: charset_normalizer.CharsetMatch) -> bool:
    text = str(decoded)
    return "\0" not in text and (not text or any(map(str.isascii, text)))


def _newline(text: str) -> str:
    """The file's one line ending. A mix is left as it is, which TOML allows."""
    endings = set(re.findall(r"\r\n|\r|\n", text))
    return endings.pop() if len(endings) == 1 else "\n"


def _read_bytes(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            what = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise UserError(f"{path}: this is {what}, not a file. Name a TOML file with --config FILE.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        what = "this link leads nowhere" if os.path.lexists(path) else "no such file"
        raise UserError(f"{path}: {what}. Check the path, or write a config with `turnwatch init`.") from None
    except OSError as error:
        raise UserError(f"{path}: cannot read it ({error.strerror}). Check its path and mode.") from None
    if len(data) > MAX_BYTES:
        raise UserError(f"{path}: too large for a config. Name a TOML file with --config FILE.")
    return data
