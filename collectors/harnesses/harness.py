"""What turnwatch needs to know of a harness in order to watch its agents with no set-up.

A harness's module has one instance of `Harness`, named `HARNESS`, and a line in the registry. Its observations
name their session; a subagent's session is `subagent_session(parent, child)`.

Every harness is asked about every path, so its module imports its reader only once there is something to read.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from collectors.correlate.buffer import SavedBuffer
from collectors.model.events import Kind
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.model.turn import Turn
from collectors.model.views import Activity
from collectors.profiles.rules import Rules
from collectors.sources.source import Source


class SessionFile(Struct, frozen=True, gc=False):
    id: str  # the harness's own; for a subagent, `subagent_session(parent, child)`
    path: Path  # its transcript, or the database that holds it
    written_at: float = 0.0
    started_at: float = 0.0
    project: Path | None = None
    subagent: bool = False
    by_script: bool | None = (
        None  # whether a script began it, or took it over; None where the harness does not say
    )

    def is_of(self, spec: AgentSpec) -> bool:
        return None in (spec.started_by, self.by_script) or self.by_script == (spec.started_by == "script")


class SavedHarness(Struct, tag=True, rename={"buffers": "lanes"}):
    state: bytes  # the source's own business, but never a word of the conversation
    buffers: list[SavedBuffer]


class HarnessSource(Source, Protocol):
    """`path` is its key in the history: the same on every start, and different for each source."""

    def save(self) -> SavedHarness | None:
        """None if it cannot be saved just now."""

    def restore(self, saved: SavedHarness) -> None:
        """Before anything has been read."""

    def folders(self) -> set[Path]:
        """The few in which a change should wake the reader."""

    def logs(self) -> list[Path]:
        """Text files for the raw view, the most useful first."""

    def activity(self) -> tuple[Activity, float | None] | None:
        """Whether a call or a compaction is under way, and since when."""


class Found(NamedTuple):
    agents: list[AgentSpec]
    claimed: list[Path]  # files and folders that are not to be read as anybody's logs as well


class Harness(ABC):
    name: str  # as in the registry and the config: "claude-code"
    title: str  # "Claude Code"
    usual_home: str  # its state folder, from the home folder: ".claude"
    home_variable: str | None = None  # names another state folder
    hidden: frozenset[Kind] = frozenset()  # what its files never show
    is_always_on: bool = False  # it goes back to its session by itself
    started_with: bytes | None = None  # a pattern that the source of a program which starts it holds

    def homes(self) -> list[Path]:
        """The state folders to look in when no path is given. They need not exist."""
        return [folder_in(self.home_variable) or Path.home() / self.usual_home]

    @abstractmethod
    def is_home(self, folder: Path) -> bool:
        """Whether this is a state folder of this harness, whatever its name."""

    @abstractmethod
    def agents_at(self, home: Path) -> list[AgentSpec]:
        """Oldest first, each made by `spec`. Asked every few seconds, so it must be cheap."""

    def find_in(self, path: Path) -> Found:
        """The agents in a state folder or a home folder. Extend it to take single files too."""
        homes = [home for home in (path / self.usual_home, path) if self.is_home(home)][:1]
        return Found([agent for home in homes for agent in self.agents_at(home)], homes)

    @abstractmethod
    def open(self, spec: AgentSpec, rules: Rules) -> Sequence[HarnessSource]:
        """What two buffers both saw is merged into one event, so sessions side by side share one buffer."""

    @abstractmethod
    def turns(self, spec: AgentSpec, rules: Rules | None = None) -> Iterator[Turn]:
        """Session by session, oldest first."""

    @abstractmethod
    def sessions(self, spec: AgentSpec) -> list[SessionFile]:
        """The main sessions as they are on disk now, newest first."""

    @abstractmethod
    def is_interactive(self, spec: AgentSpec, session: str | None) -> bool:
        """False only if the files show that no person types into it. None means the newest session."""

    def spec(self, home: Path | None, project: Path | None = None, label: str | None = None) -> AgentSpec:
        """`label` stands for the project in the name, where a harness has profiles instead."""
        label = label or (project.name or str(project) if project else None)
        name = f"{self.name}:{one_line(label, 60)}" if label else self.name
        return AgentSpec(name, harness=self.name, harness_home=home, project=project, workspace=project)


def subagent_session(parent: str, child: str) -> str:
    return f"{parent}/{child}"


def folder_in(variable: str | None) -> Path | None:
    value = os.environ.get(variable) if variable else None
    return Path(os.path.expanduser(value)).absolute() if value else None  # noqa: PTH111 - it never raises
