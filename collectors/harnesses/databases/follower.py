"""What one harness makes of its rows and its log lines. The source decides in which order it sees them."""

import re
import sqlite3
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from collectors.harnesses.databases.cursor import Cursor
from collectors.harnesses.databases.pending_events import PendingEvents
from collectors.harnesses.dialogue import Dialogue
from collectors.harnesses.harness import subagent_session
from collectors.harnesses.transcripts.reader import Page
from collectors.harnesses.transcripts.script import Script
from collectors.model.events import Evidence
from collectors.model.observation import MAX_EVIDENCE, Draft
from collectors.profiles.rules import Rules
from collectors.sources.sqlite import look, signature

T = TypeVar("T")
D = TypeVar("D", bound=Dialogue)
_MAX_SESSIONS = 2000


class Step(NamedTuple):
    """One record, ready to be applied. `apply` raises ValueError if the record turns out to be damaged."""

    time: float
    apply: Callable[[], None]


class Line(NamedTuple):
    path: Path
    number: int
    text: str


class Notes(Struct):
    """They are saved in the history, so they hold nothing of the conversation."""

    cursor: Cursor = Cursor()
    latest: str | None = None  # the session that was heard of last
    skew_s: float = 0.0  # added to the log's stamps, where they have no zone
    resets_until: float = 0.0
    unfinished: dict[str, int] = {}
    windows: dict[str, int] = {}


class RowPage(Page):
    table = row = ""

    def cite(self, observation: Draft, facts: str) -> None:
        if len(observation.evidence) < MAX_EVIDENCE:
            observation.evidence += (Evidence(self.path, facts, table=self.table, row=self.row),)


class Follower(ABC, Generic[D]):
    dialogue: type[D]
    worth_reading: re.Pattern[bytes]  # finds the log lines that matter

    def __init__(self, path: Path, rules: Rules) -> None:
        self.path, self.rules = path, rules
        self.pending, self.notes = PendingEvents(), Notes()
        self.dialogues: dict[str, D] = {}  # by the harness's session id, the least recent first
        self.unknown: Counter[str] = Counter()
        self.scripts: defaultdict[str, Script] | None = None  # only while whole turns are wanted

    @abstractmethod
    def rows(self) -> tuple[list[Step], bool]:
        """The next batch, and whether there is more. Raises OSError or sqlite3.Error, changing nothing."""

    @abstractmethod
    def lines(self, lines: list[Line]) -> list[Step]: ...

    @abstractmethod
    def logs(self) -> list[Path]:
        """Oldest first. They need not exist."""

    def version(self) -> object:
        """Differs whenever there may be new rows."""
        return signature(self.path)

    def ask(self, queries: Callable[[sqlite3.Connection], T]) -> T | None:
        """For what a log line can do without: the log is read even while the database cannot be."""
        try:
            return look(self.path, queries)
        except (OSError, sqlite3.Error):
            return None

    def dialogue_of(self, session_id: str, parent: str | None, time: float) -> D:
        """`parent` is given for a subagent."""
        found = self.dialogues.pop(session_id, None) or self.dialogue(session_id)
        if parent is not None:
            found.session, found.subagent = subagent_session(parent, session_id), True
        found.time = time or found.time
        self.dialogues[session_id], self.notes.latest = found, session_id
        if len(self.dialogues) > _MAX_SESSIONS:
            del self.dialogues[next(iter(self.dialogues))]
        return found

    def row_page(self, dialogue: D, table: str, row: object) -> Page:
        page = RowPage(str(self.path), self.rules, self._script(dialogue))
        page.table, page.row, page.unknown = table, str(row), self.unknown
        return page

    def line_page(self, dialogue: D, line: Line) -> Page:
        page = Page(str(line.path), self.rules, self._script(dialogue))
        page.line = line.number
        return page

    def _script(self, dialogue: D) -> Script | None:
        return None if self.scripts is None else self.scripts[dialogue.session]
