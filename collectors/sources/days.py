"""A log or a journal that gets a file for each day, with the date in its name."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from collectors.model.patterns import lazy
from collectors.sources.rotation import original_of

_DATED = lazy(r"(.*?)(?<!\d)(20\d\d)([-_.]?)(\d\d)\3(\d\d)(?!\d)(.*\.[a-z]+)")
_READ_AT_START = timedelta(days=7)


def is_dated(path: Path) -> bool:
    return _parts_of(path.name) is not None


def days_from(firsts: Sequence[Path]) -> dict[Path, list[Path]]:
    """Each of one agent's files, with those of later days. One that they have replaced is left out.

    All get the same last week, or errors would be read without the good calls between them.
    """
    later = {first: dict(_later_than(first)) for first in firsts}
    newest = max((day for days in later.values() for day in days), default=date.max)
    recent = {
        first: [path for day, path in days.items() if newest - day < _READ_AT_START]
        for first, days in later.items()
    }
    return {first: days if days and not first.exists() else [first, *days] for first, days in recent.items()}


def _later_than(first: Path) -> Iterator[tuple[date, Path]]:
    if (parts := _parts_of(first.name)) is None or original_of(first) != first:
        return
    with suppress(OSError):
        for path in sorted(first.parent.iterdir()):
            if (its := _parts_of(path.name)) and its[0] == parts[0] and its[1] > parts[1]:
                yield its[1], path


def _parts_of(name: str) -> tuple[tuple[str, str, str], date] | None:
    """The rest of the name, and the date."""
    if found := _DATED.fullmatch(name):
        head, year, separator, month, day, tail = found.groups()
        with suppress(ValueError):
            return (head, separator, tail), date(int(year), int(month), int(day))
    return None
