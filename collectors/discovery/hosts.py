"""Which program starts a harness's sessions. The two are one agent.

A shared folder is not enough: a web server may run where a cron job calls `claude -p`. So the program's
command, source or log has to point to the harness.
"""

import os
import re
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from collectors.harnesses.harness import SessionFile
from collectors.harnesses.registry import harness_of
from collectors.harnesses.transcripts.harness import TranscriptHarness
from collectors.harnesses.transcripts.records import bytes_of
from collectors.model.spec import AgentSpec
from collectors.sources.sniff import calls_in
from collectors.sources.walk import source_files

_LOOK_BYTES = 256 << 10
_SOURCE_FILES = 200
_LOOK_AGAIN_S = 60.0
_SESSIONS_SOUGHT = 20


class Program(NamedTuple):
    name: str
    workspace: Path | None
    logs: tuple[Path, ...]
    command: tuple[str, ...]


class Hosts:
    """Remembers its answers, because it is asked every few seconds."""

    def __init__(self) -> None:
        self._answers: dict[object, tuple[str | None, float]] = {}

    def host_of(self, sessions: AgentSpec, programs: Sequence[Program]) -> str | None:
        """The name of the one that starts the sessions of this harness and project."""
        near = [one for one in programs if _is_near(one, sessions.project)]
        scripted = _files(structs.replace(sessions, started_by="script")) if near else []
        if not scripted:
            return None
        key, now = (
            (sessions.name, sessions.project, *((one.name, one.command) for one in near)),
            time.monotonic(),
        )
        name, at = self._answers.get(key, (None, -_LOOK_AGAIN_S))
        if name is None and now - at >= _LOOK_AGAIN_S:
            self._answers[key] = (name := _look(sessions, near, scripted), now)
        return name


def as_host(program: AgentSpec, sessions: AgentSpec) -> AgentSpec:
    return structs.replace(
        program,
        harness=sessions.harness,
        harness_home=sessions.harness_home,
        project=sessions.project,
        transcripts=sessions.transcripts,
        started_by="script",
        former_name=sessions.name,
    )


def has_persons_sessions(sessions: AgentSpec) -> bool:
    return any(file.by_script is False for file in _files(sessions))


def _files(spec: AgentSpec) -> list[SessionFile]:
    harness = harness_of(spec)
    if not isinstance(harness, TranscriptHarness) or harness.started_with is None:
        return []
    return [file for file in harness.files(spec, thorough=False) if not file.subagent]


def _is_near(program: Program, project: Path | None) -> bool:
    """A program whose folder is not known, as in a copy of its files, may be anywhere."""
    if project is None or program.workspace is None:
        return project is not None
    folder = Path(os.path.realpath(program.workspace))
    return project == folder or (project.is_relative_to(folder) and not Path.home().is_relative_to(folder))


def _look(sessions: AgentSpec, near: Sequence[Program], files: Sequence[SessionFile]) -> str | None:
    ids = [file.id.encode() for file in files[-_SESSIONS_SOUGHT:]]
    named = [
        one for one in near if any(session in ends for ends in map(_ends_of, one.logs) for session in ids)
    ]
    if not named:
        harness, placed = harness_of(sessions), [one for one in near if one.workspace is not None]
        if harness is None or harness.started_with is None:
            return None
        starts, is_alone = re.compile(harness.started_with), len(placed) == 1
        named = [
            one
            for one in placed
            if any(map(starts.search, _sources(one, is_alone=is_alone))) and not _calls_models_itself(one)
        ]
    return named[0].name if len(named) == 1 else None


def _ends_of(log: Path) -> bytes:
    return bytes_of(log, _LOOK_BYTES) + bytes_of(log, _LOOK_BYTES, from_end=True)


def _sources(program: Program, *, is_alone: bool) -> Iterator[bytes]:
    """The rest of the folder speaks for a program only if no other runs there."""
    folder = program.workspace or Path()
    yield os.fsencode(" ".join(program.command))
    for word in program.command:
        if b"\0" not in (text := bytes_of(folder / word, _LOOK_BYTES)):
            yield text
    if is_alone and not Path.home().is_relative_to(folder):
        yield from (bytes_of(path, _LOOK_BYTES) for path in islice(source_files(folder), _SOURCE_FILES))


def _calls_models_itself(program: Program) -> bool:
    """Then the harness is only one of its tools, and its own calls must still be read."""
    return any(call.status_only for log in program.logs for call in calls_in(log, is_journal=False))
