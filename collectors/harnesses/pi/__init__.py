"""pi: one JSON-lines transcript for each session, and no log."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, structs

from collectors.harnesses.harness import SessionFile, folder_in
from collectors.harnesses.transcripts.harness import TranscriptHarness
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line

if TYPE_CHECKING:
    from collectors.harnesses.transcripts.reader import Reader

HOME_VARIABLE = "PI_CODING_AGENT_DIR"


class _Header(Struct):
    type: str
    id: str
    cwd: str


def session_in(path: Path, head: bytes) -> SessionFile | None:
    try:
        header = msgspec.json.decode(head.partition(b"\n")[0], type=_Header)
    except (ValueError, RecursionError):
        return None
    return (
        SessionFile(one_line(header.id), path, project=Path(header.cwd)) if header.type == "session" else None
    )


class Pi(TranscriptHarness):
    name = "pi"
    title = "pi"
    usual_home = ".pi/agent"
    home_variable = HOME_VARIABLE
    folder = "sessions"
    marks_scripts = False
    started_with = rb"""pi-coding-agent|\.pi/agent|(?:^|["'`/\s])pi(?:["'`]|\s+-|$)"""

    def reader(self) -> "type[Reader]":
        from collectors.harnesses.pi.entries import PiReader

        return PiReader

    def describe(self, path: Path, head: bytes) -> SessionFile | None:
        return None if path.match("agents/*/sessions/*") else session_in(path, head)  # those are OpenClaw's

    def homes(self) -> list[Path]:
        """A session folder of its own holds the transcripts directly."""
        home, sessions = super().homes()[0], _session_folder()
        return [home] if sessions is None or sessions.is_relative_to(home / self.folder) else [home, sessions]

    def is_home(self, folder: Path) -> bool:
        return folder.is_dir() if folder in self.homes()[1:] else super().is_home(folder)

    def agents_at(self, home: Path) -> list[AgentSpec]:
        if home not in self.homes()[1:]:
            return super().agents_at(home)
        agents = (self.spec(self.homes()[0], project) for project in self._projects(home))
        return [structs.replace(agent, transcripts=(home,)) for agent in agents]


def _session_folder() -> Path | None:
    return folder_in("PI_CODING_AGENT_SESSION_DIR")


HARNESS = Pi()
