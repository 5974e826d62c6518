"""opencode: one database and one log for all of a user's projects."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from collectors.harnesses.databases.harness import DatabaseHarness, has_columns
from collectors.harnesses.harness import Found, SessionFile, folder_in
from collectors.harnesses.opencode.stores import Database, Files
from collectors.model.spec import AgentSpec
from collectors.profiles.rules import Rules

if TYPE_CHECKING:
    from collectors.harnesses.opencode.follower import OpencodeFollower

_DATABASE = "opencode.db"
_FILES = "storage"


class Opencode(DatabaseHarness):
    name = "opencode"
    title = "opencode"
    usual_home = ".local/share/opencode"

    def __init__(self) -> None:
        self._projects: dict[Path, tuple[object, list[Path | None]]] = {}

    def homes(self) -> list[Path]:
        data = folder_in("XDG_DATA_HOME")
        return [data / self.name if data else Path.home() / self.usual_home]

    def is_home(self, folder: Path) -> bool:
        store = self._store_at(folder)
        return isinstance(store, Files) or store.path.is_file()

    def agents_at(self, home: Path) -> list[AgentSpec]:
        return [self.spec(home, project) for project in self._projects_in(self._store_at(home))]

    def find_in(self, path: Path) -> Found:
        """Also the database alone."""
        if not has_columns(path, "part", "message_id", "session_id", "time_created", "data"):
            return super().find_in(path)
        only = () if path == self._store_at(path.parent).path else (path,)
        agents = (self.spec(path.parent, project) for project in self._projects_in(Database(path)))
        return Found([structs.replace(agent, transcripts=only) for agent in agents], [path])

    def followers(self, spec: AgentSpec, rules: Rules) -> "Sequence[OpencodeFollower]":
        from collectors.harnesses.opencode.follower import OpencodeFollower

        return [OpencodeFollower(self._store(spec), spec.project, rules)]

    def sessions(self, spec: AgentSpec) -> list[SessionFile]:
        main = (
            one
            for one in self._store(spec).sessions()
            if not one.subagent and spec.project in (None, one.project)
        )
        return sorted(main, key=lambda session: session.written_at, reverse=True)

    def is_interactive(self, spec: AgentSpec, session: str | None) -> bool:
        """Nothing on record tells `opencode run` from the terminal interface."""
        return True

    def _store(self, spec: AgentSpec) -> Database | Files:
        return Database(spec.transcripts[0]) if spec.transcripts else self._store_at(self.home_of(spec))

    def _store_at(self, home: Path) -> Database | Files:
        """The move to SQLite copied the files and left them behind."""
        named = os.environ.get("OPENCODE_DB") if home in self.homes() else None
        database = home / (named or _DATABASE)
        is_older = not database.exists() and all(
            (home / _FILES / part).is_dir() for part in ("session", "message")
        )
        return Files(home / _FILES) if is_older else Database(database)

    def _projects_in(self, store: Database | Files) -> list[Path | None]:
        version = store.version()
        if self._projects.get(store.path, (None,))[0] != version:
            projects = list(dict.fromkeys(session.project for session in store.sessions()))
            self._projects[store.path] = version if projects else None, projects
        return self._projects[store.path][1]


HARNESS = Opencode()
