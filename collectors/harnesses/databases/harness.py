"""A harness whose sessions are rows of a database. It only has to find the files, and follow them."""

import sqlite3
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from collectors.harnesses.harness import Harness, HarnessSource
from collectors.model.observation import Draft
from collectors.model.spec import AgentSpec
from collectors.model.turn import Attempt, Turn
from collectors.profiles.rules import Rules, built_in_rules
from collectors.sources.sqlite import is_sqlite, look, select

if TYPE_CHECKING:
    from collectors.harnesses.databases.follower import Follower


class DatabaseHarness(Harness):
    @abstractmethod
    def followers(self, spec: AgentSpec, rules: Rules) -> "Sequence[Follower[Any]]": ...

    def open(self, spec: AgentSpec, rules: Rules) -> Sequence[HarnessSource]:
        from collectors.harnesses.databases.source import DatabaseSource

        return [DatabaseSource(follower) for follower in self.followers(spec, rules)]

    def turns(self, spec: AgentSpec, rules: Rules | None = None) -> Iterator[Turn]:
        from collectors.harnesses.databases.source import DatabaseSource
        from collectors.harnesses.transcripts.script import Script

        for follower in self.followers(spec, rules or built_in_rules()):
            scripts: defaultdict[str, Script] = defaultdict(Script)
            follower.scripts = scripts
            sessions: defaultdict[str, list[Draft]] = defaultdict(list)
            with closing(DatabaseSource(follower)) as source:
                while source.read(None, to_end=True):
                    pass
            for observation in source.buffer.held():
                sessions[observation.session or ""].append(observation)
            for session, observations in sessions.items():
                for turn in scripts.pop(session, Script()).turns(observations):
                    yield structs.replace(turn, attempts=tuple(map(_as_recorded, turn.attempts)))

    def home_of(self, spec: AgentSpec) -> Path:
        return spec.harness_home or self.homes()[0]


def rows_of(path: Path, query: str, *values: object) -> list[dict[str, Any]]:
    """No rows if the file is missing, unreadable, or not the database that the query expects."""
    try:
        return look(path, lambda connection: select(connection, query, *values)) if is_sqlite(path) else []
    except (OSError, sqlite3.Error):
        return []


def has_columns(path: Path, table: str, *columns: str) -> bool:
    return set(columns) <= {
        row["name"] for row in rows_of(path, "SELECT name FROM pragma_table_info(?)", table)
    }


def _as_recorded(attempt: Attempt) -> Attempt:
    """Of a call that only the log shows, the text is unknown rather than empty."""
    is_logged_only = all(one.line is not None for one in attempt.event.evidence)
    return structs.replace(attempt, text=None) if is_logged_only else attempt
