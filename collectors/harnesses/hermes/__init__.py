"""Hermes Agent: `state.db` and `logs/agent.log` in a state folder, and again in each of its profiles."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from collectors.harnesses.databases.cursor import moment
from collectors.harnesses.databases.harness import DatabaseHarness, has_columns, rows_of
from collectors.harnesses.harness import Found, SessionFile
from collectors.harnesses.transcripts.records import bytes_of
from collectors.model.spec import AgentSpec
from collectors.parse.timestamps import Zone
from collectors.profiles.rules import Rules

if TYPE_CHECKING:
    from collectors.harnesses.hermes.follower import HermesFollower

LOG = "logs/agent.log"
_DATABASE = "state.db"
_AT_A_KEYBOARD = frozenset({"cli", "tui", "acp", "desktop", "unknown"})
_LOG_END_BYTES = 256 << 10


class Hermes(DatabaseHarness):
    name = "hermes"
    title = "Hermes Agent"
    is_always_on = True
    usual_home = ".hermes"
    home_variable = "HERMES_HOME"

    def is_home(self, folder: Path) -> bool:
        if folder.name == self.usual_home or folder in self.homes():
            return bool(self.agents_at(folder))
        return _is_database(folder / _DATABASE)

    def agents_at(self, home: Path) -> list[AgentSpec]:
        return [
            self.spec(folder, label=folder.name if folder.parent.name == "profiles" else None)
            for folder in (home, *sorted(home.glob("profiles/*")))
            if (folder / _DATABASE).exists() or (folder / LOG).exists()
        ]

    def find_in(self, path: Path) -> Found:
        """Also the database or the log alone, each of which brings in the other."""
        if path.match(LOG) and self.is_home(path.parents[1]):
            return Found(self.agents_at(path.parents[1])[:1], [path])
        if not _is_database(path):
            return super().find_in(path)
        if path.name == _DATABASE:
            return Found(self.agents_at(path.parent)[:1], [path])
        return Found([structs.replace(self.spec(path.parent), transcripts=(path,))], [path])

    def followers(self, spec: AgentSpec, rules: Rules) -> "Sequence[HermesFollower]":
        from zoneinfo import ZoneInfo

        from collectors.harnesses.hermes.follower import HermesFollower

        zone = Zone(ZoneInfo(spec.timezone) if spec.timezone else None)
        return [HermesFollower(self._database(spec), rules, zone)]

    def sessions(self, spec: AgentSpec) -> list[SessionFile]:
        from collectors.harnesses.hermes.database import SESSIONS

        path = self._database(spec)
        query = f"""
            SELECT id, started_at, coalesce((SELECT max(timestamp) FROM messages WHERE session_id = one.id),
                started_at) AS written_at
            FROM ({SESSIONS}) one WHERE NOT is_subagent ORDER BY written_at DESC"""
        return [
            SessionFile(str(row["id"]), path, moment(row["written_at"]), moment(row["started_at"]))
            for row in rows_of(path, query)
        ]

    def is_interactive(self, spec: AgentSpec, session: str | None) -> bool:
        """The gateway's and cron's sessions are not. `hermes chat -q` is told from a terminal by the log."""
        path = self._database(spec)
        session = session or next((one.id for one in self.sessions(spec)), None)
        rows = rows_of(path, "SELECT source FROM sessions WHERE id = ?", session)
        if not rows or session is None:
            return True
        return rows[0]["source"] in _AT_A_KEYBOARD and not _runs_one_turn_at_a_time(
            path.parent / LOG, session
        )

    def _database(self, spec: AgentSpec) -> Path:
        return spec.transcripts[0] if spec.transcripts else self.home_of(spec) / _DATABASE


def _is_database(path: Path) -> bool:
    return has_columns(path, "sessions", "source", "model_config", "parent_session_id", "end_reason")


def _runs_one_turn_at_a_time(log: Path, session: str) -> bool:
    """Only a one-shot run logs its exit under the session's tag. The next run may be under way."""
    from collectors.harnesses.databases.follower import Line
    from collectors.harnesses.hermes.lines import Says, statement_of

    text = bytes_of(log, _LOG_END_BYTES, from_end=True).decode(errors="replace")
    statements = filter(
        None, (statement_of(Line(log, 0, line)) for line in text.split("\n") if session in line)
    )
    said = [
        one.says
        for one in statements
        if one.session == session and one.says in (Says.TURN_BEGAN, Says.EXITED)
    ]
    return Says.EXITED in said[-2:]


HARNESS = Hermes()
