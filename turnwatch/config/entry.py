"""One value in the config, which knows where it stands and so can say what is wrong with it.

Any value may be a secret in the wrong place, so no message repeats one.
"""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from collectors.model.text import mask_secrets
from turnwatch.config.values import parse_count, parse_duration, parse_share
from turnwatch.errors import UserError

T = TypeVar("T")


def fold(word: str) -> str:
    """Keys and fixed words are the same in any letter case, and with "-" or " " for "_"."""
    return re.sub(r"[- ]", "_", word.strip().lower())


@dataclass(slots=True)
class LoadContext:
    """What the entries of one file share."""

    file: Path
    all_keys: Collection[str]  # to tell where a misplaced key belongs
    warnings: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    secret_files: list[Path] = field(default_factory=list)
    unusable_alerts: int = 0


@dataclass(frozen=True, slots=True)
class Entry:
    raw: Any = field(repr=False)
    key: str  # "agents.sol.breaker.reset[2].run"; lists count from 1
    reading: LoadContext

    @property
    def folder(self) -> Path:
        return self.reading.file.parent

    def fail(self, message: str) -> NoReturn:
        raise UserError(f"{self.reading.file}: {self.key}: {message}") from None

    def warn(self, message: str) -> None:
        self.reading.warnings.append(f"{self.reading.file}: {self.key}: {message}")

    def child(self, name: str, raw: object = None) -> "Entry":
        plain = name.isprintable() and len(name) <= 60 and "/" not in name and mask_secrets(name) == name
        shown = name if plain else "[hidden]"
        return Entry(raw, f"{self.key}.{shown}" if self.key else shown, self.reading)

    def named(self) -> dict[str, "Entry"]:
        """A table whose keys the user chooses."""
        if not isinstance(self.raw, dict):
            self.fail("expected a table: a [heading] in single brackets, or { key = value }.")
        return {name: self.child(name, raw) for name, raw in self.raw.items()}

    def table(self, known: Collection[str]) -> dict[str, "Entry"]:
        """A table whose keys we choose."""
        entries: dict[str, Entry] = {}
        for name, entry in self.named().items():
            key = fold(name)
            if key not in known:
                entry.fail(f"unknown key. {self._help_with(key, known)}")
            if key in entries:
                entry.fail(f"this repeats {key} in another spelling. Keep one.")
            entries[key] = entry
        return entries

    def read(self, readers: Mapping[str, Callable[["Entry"], Any]]) -> dict[str, Any]:
        return {key: readers[key](entry) for key, entry in self.table(readers).items()}

    def one_of(self, kinds: Mapping[str, Collection[str]]) -> tuple[str, dict[str, "Entry"]]:
        """A table in which one key says what it is, and so which other keys it may have."""
        named = [key for key in map(fold, self.named()) if key in kinds]
        if len(named) > 1:
            self.fail(f"it has both {named[0]} and {named[1]}. Give each a table of its own.")
        if not named:
            self.table([*kinds, *dict.fromkeys(key for options in kinds.values() for key in options)])
            self.fail(f"it needs one of these keys: {', '.join(kinds)}.")
        return named[0], self.table([named[0], *kinds[named[0]]])

    def items(self) -> list["Entry"]:
        """A list, or one value that stands for a list of one."""
        if not isinstance(self.raw, list):
            return [self]
        return [Entry(raw, f"{self.key}[{place}]", self.reading) for place, raw in enumerate(self.raw, 1)]

    def text(self) -> str:
        if not isinstance(self.raw, str):
            self.fail("expected one piece of text in quotes.")
        if not self.raw.strip():
            self.fail("it is empty. Give it a value, or remove it.")
        if re.search(r"[\x00-\x1f\x7f]", self.raw.strip()):
            self.fail("it has a control character. For a backslash, use single quotes.")
        return self.raw.strip()

    def flag(self) -> bool:
        return self.raw if isinstance(self.raw, bool) else self.choice(("true", "false")) == "true"

    def choice(self, words: Collection[str]) -> str:
        word = fold(self.raw) if isinstance(self.raw, str) else ""
        if word not in words:
            self.fail(f"expected one of {', '.join(words)}. {_did_you_mean(word, words)}".strip())
        return word

    def count(self) -> int:
        count = self._parsed(parse_count)
        if count < 1:
            self.fail("it must be 1 or more.")
        return count

    def duration(self) -> float:
        return self._parsed(parse_duration)

    def share(self) -> float:
        return self._parsed(parse_share)

    def path(self) -> Path:
        text = self.text()
        if text.startswith(("$", "env:")):
            self.fail("variables are not expanded in paths. Write the path out; ~ is the home folder.")
        if "://" in text:
            self.fail("expected the path of a file, not a URL.")
        try:
            path = Path(text).expanduser() if text.startswith("~") else Path(text)
        except RuntimeError:
            self.fail("no user has that name. Write ~/ for your home folder.")
        return Path(os.path.normpath(self.folder / path))

    def paths(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(item.path() for item in self.items()))

    def _parsed(self, parse: Callable[[str], T]) -> T:
        try:
            return parse(str(self.raw))
        except ValueError as error:
            self.fail(f"{error}.")

    def _help_with(self, key: str, known: Collection[str]) -> str:
        homes = [home for home, _, last in (k.rpartition(".") for k in self.reading.all_keys) if last == key]
        if len(homes) == 1:
            return f"It belongs {f'in {homes[0]}' if homes[0] else 'at the top, above every [heading]'}."
        return _did_you_mean(key, known) or f"The keys here are {', '.join(known)}."


def _did_you_mean(word: str, words: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, words, n=1, cutoff=0.7)
    return f"Did you mean {close[0]}?" if close else ""
