"""Notice a notes file or a journal that shrank or vanished across a reset."""

import sqlite3
from collections import deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from collectors.model.events import Event, Kind
from collectors.model.spec import AgentSpec
from collectors.sources.journal.schema import candidate_tables
from collectors.sources.paths import expand, size_of
from collectors.sources.sqlite import Signature, is_sqlite, look, quoted, signature

_BEFORE_S = 20.0  # the news of a reset comes a little after the reset
_AFTER_S = 60.0
_LASTING_S = 3.0  # a file that is being rewritten is empty or gone for a moment
_EDITED_SHARE = 0.1  # a running agent edits its notes all the time


class Size(NamedTuple):
    amount: int | None  # None when it is there, and cannot be measured now
    unit: str = "bytes"


Sizes = Mapping[Path, Size]  # a file that does not exist is not in it


class Loss(Struct, frozen=True):
    path: Path
    before: Size
    after: Size | None  # None when it vanished
    reset_at: float | None


def sizes_of(spec: AgentSpec) -> Sizes:
    """Cheap enough for once a second: a database is opened only when it has changed."""
    sizes = {}
    try:
        notes = [path for pattern in spec.notes for path in expand(pattern)]
    except OSError:
        notes = []
    for path in notes:
        if size := size_of([path]):
            sizes[path] = Size(size[0])
    if (journal := spec.journal) and (size := size_of([journal])):
        sizes[journal] = _rows(journal, spec.journal_table) if is_sqlite(journal) else Size(size[0])
    return sizes


def _rows(path: Path, table: str | None) -> Size:
    """A database's files shrink at a checkpoint, and stay as large when every row is deleted."""
    try:
        return Size(_rows_as_of(path, table, signature(path)), "rows")
    except (OSError, sqlite3.Error):
        return Size(None, "rows")


@lru_cache(maxsize=64)
def _rows_as_of(path: Path, named: str | None, _version: Signature) -> int:
    def count(connection: sqlite3.Connection) -> int:
        total = 0
        for table in candidate_tables(connection, named):
            name = quoted(table.name)
            # The two ends of the keys are found at once, where counting reads the whole table.
            span = f"SELECT (SELECT max(_rowid_) FROM {name}) - (SELECT min(_rowid_) FROM {name}) + 1"
            query = span if table.order == ("_rowid_",) else f"SELECT count(*) FROM {name}"
            total += int(connection.execute(query).fetchall()[0][0] or 0) if table.about_calls else 0
        return total

    return look(path, count)


def losses_between(before: Sizes, after: Sizes, reset_at: float | None, leeway: float = 0.0) -> list[Loss]:
    """`leeway` is the share by which a file may shrink unremarked."""
    return [
        Loss(path, size, after.get(path), reset_at)
        for path, size in before.items()
        if _is_less(after.get(path), size, leeway)
    ]


def _is_less(after: Size | None, before: Size, leeway: float) -> bool:
    if after is None:
        return before.amount != 0
    if after.amount is None or before.amount is None or (after.amount and after.unit != before.unit):
        return False
    return after.amount < before.amount * (1 - leeway)


class LossWatch:
    """For a harness's own resets. Call `observe` about once a second, with each live event once."""

    def __init__(self) -> None:
        self._lately: deque[tuple[float, Sizes]] = deque(maxlen=1000)
        self._before: dict[Path, Size] = {}
        self._reset_at: float | None = None
        self._until = 0.0
        self._small_since: dict[Path, float] = {}

    def observe(self, sizes: Sizes, news: Sequence[Event], now: float) -> list[Loss]:
        """Each loss is returned once."""
        while len(self._lately) > 1 and now - self._lately[0][0] > _BEFORE_S:
            self._lately.popleft()
        for reset in (event for event in news if event.kind is Kind.CONTEXT_RESET and not event.is_guess):
            self._begin(reset, now)
        self._lately.append((now, sizes))
        if now > self._until and not self._small_since:
            self._before = {}
        found = losses_between(self._before, sizes, self._reset_at, _EDITED_SHARE)
        self._small_since = {loss.path: self._small_since.get(loss.path, now) for loss in found}
        lasting = [loss for loss in found if now - self._small_since[loss.path] >= _LASTING_S]
        for loss in lasting:
            del self._before[loss.path], self._small_since[loss.path]
            self._lately.clear()  # or the next reset would be blamed for it too
        return lasting

    def _begin(self, reset: Event, now: float) -> None:
        if reset.by_turnwatch:  # the job that made it has compared the sizes itself
            self._lately.clear()
            self._before = {}
            return
        for _, sizes in self._lately:
            for path, size in sizes.items():
                if (size.amount or 0) >= (self._before.get(path, size).amount or 0):
                    self._before[path] = size
        self._reset_at, self._until = reset.time, now + _AFTER_S
