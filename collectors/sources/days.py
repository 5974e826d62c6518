"""A log or a journal that gets a file for each day, with the date in its name."""

import os
from contextlib import suppress
from datetime import date
from pathlib import Path

from collectors.model.patterns import lazy
from collectors.sources.rotation import original_of

_DATED = lazy(r"(.*?)(?<!\d)(20\d\d)([-_.]?)(\d\d)\3(\d\d)(?!\d)(.*\.[a-z]+)")
_LATEST_DAYS = 7


def is_dated(path: Path) -> bool:
    return _parts_of(path.name) is not None


def days_from(first: Path) -> list[Path]:
    """It and the latest few whose names differ only in a later date. It is left out if they have replaced it."""
    if (parts := _parts_of(first.name)) is None or original_of(first) != first:
        return [first]
    names: list[str] = []
    with suppress(OSError):
        names = os.listdir(first.parent)  # noqa: PTH208
    later = sorted(
        name for name in names if (its := _parts_of(name)) and its[0] == parts[0] and its[1] > parts[1]
    )
    days = [first.with_name(name) for name in later[-_LATEST_DAYS:]]
    return [first, *days] if first.name in names or not days else days


def _parts_of(name: str) -> tuple[tuple[str, str, str], date] | None:
    """The rest of the name, and the date."""
    if found := _DATED.fullmatch(name):
        head, year, separator, month, day, tail = found.groups()
        with suppress(ValueError):
            return (head, separator, tail), date(int(year), int(month), int(day))
    return None
