"""OpenClaw: a database for each agent and one log for the gateway; in older versions, pi's transcripts."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from collectors.harnesses.databases.cursor import moment
from collectors.harnesses.databases.harness import DatabaseHarness, has_columns, rows_of
from collectors.harnesses.harness import Found, HarnessSource, SessionFile
from collectors.harnesses.openclaw import places
from collectors.harnesses.pi import session_in
from collectors.harnesses.transcripts.catalog import identify
from collectors.harnesses.transcripts.harness import TranscriptHarness
from collectors.model.spec import AgentSpec
from collectors.model.turn import Turn
from collectors.profiles.rules import Rules

if TYPE_CHECKING:
    from collectors.harnesses.openclaw.follower import OpenClawFollower
    from collectors.harnesses.transcripts.reader import Reader

_DATABASE = "agent/openclaw-agent.sqlite"
_TRANSCRIPTS = "sessions"


class _BeforeSqlite(TranscriptHarness):
    """These transcripts have every failure, so the log is not needed."""

    def reader(self) -> "type[Reader]":
        from collectors.harnesses.pi.entries import PiReader

        return PiReader

    def describe(self, path: Path, head: bytes) -> SessionFile | None:
        return session_in(path, head)

    def is_transcript(self, name: str) -> bool:
        return name.endswith(".jsonl") and ".trajectory." not in name and ".checkpoint." not in name


class OpenClaw(DatabaseHarness):
    """A spec's `transcripts` name the folder of one of the gateway's agents, or a file of one."""

    name = "openclaw"
    title = "OpenClaw"
    is_always_on = True
    usual_home = places.STATE_FOLDER

    def __init__(self) -> None:
        self._older = _BeforeSqlite()

    def homes(self) -> list[Path]:
        return places.state_folders()

    def is_home(self, folder: Path) -> bool:
        return bool(_agent_folders(folder))

    def agents_at(self, home: Path) -> list[AgentSpec]:
        return [self._agent(home, folder, folder) for folder in _agent_folders(home)]

    def find_in(self, path: Path) -> Found:
        """Also one agent's folder, its database, or one of its transcripts."""
        if homes := [home for home in (path, *places.state_folders_in(path)) if self.is_home(home)]:
            agents = [agent for home in homes for agent in self.agents_at(home)]
            return Found(agents, [*homes, *map(places.log_folder, homes)])
        for folder in (path, *path.parents[:2]):
            if folder.parent.name == "agents" and folder in _agent_folders(folder.parents[1]):
                files = path if path.suffix == ".jsonl" else folder
                return Found([self._agent(folder.parents[1], folder, files)], [path])
        if _is_database(path):
            return Found([structs.replace(self.spec(path.parent), transcripts=(path,))], [path])
        return Found([], [])

    def followers(self, spec: AgentSpec, rules: Rules) -> "Sequence[OpenClawFollower]":
        from collectors.harnesses.openclaw.follower import OpenClawFollower

        home = self.home_of(spec)
        logs, is_alone = partial(places.logs_of, home), len(_agent_folders(home)) < 2
        return [OpenClawFollower(path, rules, logs, is_alone=is_alone) for path in self._split(spec)[0]]

    def open(self, spec: AgentSpec, rules: Rules) -> Sequence[HarnessSource]:
        older = self._split(spec)[1]
        return [*super().open(spec, rules), *(self._older.open(older, rules) if older else ())]

    def turns(self, spec: AgentSpec, rules: Rules | None = None) -> Iterator[Turn]:
        if older := self._split(spec)[1]:
            yield from self._older.turns(older, rules)
        yield from super().turns(spec, rules)

    def sessions(self, spec: AgentSpec) -> list[SessionFile]:
        from collectors.harnesses.openclaw.follower import SESSIONS

        databases, older = self._split(spec)
        found = [
            SessionFile(
                str(row["id"]), path, moment(row["updated_at"], 1000), moment(row["created_at"], 1000)
            )
            for path in databases
            for row in rows_of(path, f"{SESSIONS} WHERE NOT is_subagent")
        ]
        found += self._older.sessions(older) if older else []
        return sorted(found, key=lambda session: session.written_at, reverse=True)

    def is_interactive(self, spec: AgentSpec, session: str | None) -> bool:
        """The gateway holds every session and resets them by itself: none is a terminal's."""
        return False

    def _agent(self, home: Path, folder: Path, files: Path) -> AgentSpec:
        profile = home.name.partition(f"{places.STATE_FOLDER}-")[2]
        label = "-".join(filter(None, (profile, "" if folder.name == "main" else folder.name)))
        return structs.replace(self.spec(home, label=label), transcripts=(files,))

    def _split(self, spec: AgentSpec) -> tuple[list[Path], AgentSpec | None]:
        """Its databases, and a spec for the transcripts of any agent that has not been moved into one."""
        home = self.home_of(spec)
        databases, transcripts = [], []
        for path in spec.transcripts or _agent_folders(home) or [home / "agents/main"]:
            if path.suffix == ".jsonl":
                transcripts.append(path)
            elif path.is_file():
                databases.append(path)
            elif _has_transcripts(path) and not _is_database(path / _DATABASE):
                transcripts.append(path / _TRANSCRIPTS)
            else:
                databases.append(path / _DATABASE)
        return databases, structs.replace(
            spec, transcripts=tuple(transcripts), project=None
        ) if transcripts else None


def _agent_folders(home: Path) -> list[Path]:
    folders = sorted(home.glob("agents/*"), key=lambda folder: (folder.name != "main", folder.name))
    return [folder for folder in folders if (folder / _DATABASE).exists() or _has_transcripts(folder)]


def _has_transcripts(agent: Path) -> bool:
    first = next((agent / _TRANSCRIPTS).glob("*.jsonl"), None)
    if first is None:
        return False
    return (first.parent / "sessions.json").exists() or identify(first, session_in) is not None


def _is_database(path: Path) -> bool:
    return has_columns(path, places.TABLE, "session_id", "seq", "event_json")


HARNESS = OpenClaw()
