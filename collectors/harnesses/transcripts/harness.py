"""A harness whose sessions are JSON-lines files. It only has to know them by their start, and read them."""

import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from collectors.harnesses.harness import Found, Harness, HarnessSource, SessionFile
from collectors.harnesses.transcripts.catalog import Catalog, identify
from collectors.model.spec import AgentSpec
from collectors.model.turn import Turn
from collectors.profiles.rules import Rules, built_in_rules
from collectors.sources.walk import files_under

if TYPE_CHECKING:
    from collectors.harnesses.transcripts.reader import Reader

_SEARCH_DEPTH = 4
_SAMPLED_FILES = 8


class TranscriptHarness(Harness):
    folder: str  # of the transcripts, from the state folder: "projects"
    marks_scripts = True  # its transcripts say whether a script ran them

    def __init__(self) -> None:
        self._catalogs: dict[Path, Catalog] = {}

    @abstractmethod
    def reader(self) -> "type[Reader]": ...

    @abstractmethod
    def describe(self, path: Path, head: bytes) -> SessionFile | None:
        """Its id and project, from its first bytes. None if it is not a transcript of this harness."""

    def is_transcript(self, name: str) -> bool:
        return name.endswith(".jsonl")

    def is_home(self, folder: Path) -> bool:
        root = folder / self.folder
        return root.is_dir() and (
            folder.match(self.usual_home) or folder in self.homes() or self._holds_transcripts(root)
        )

    def agents_at(self, home: Path) -> list[AgentSpec]:
        return [self.spec(home, project) for project in self._projects(home / self.folder)]

    def find_in(self, path: Path) -> Found:
        """Also a single transcript, or a folder of them, wherever it was copied to."""
        found = super().find_in(path)
        if found.claimed or not self._holds_transcripts(path):
            return found
        from collectors.harnesses.transcripts.source import files_of

        home = next((one.parent for one in (path, *path.parents) if one.name == self.folder), None)
        agents = [structs.replace(self.spec(home, one), transcripts=(path,)) for one in self._projects(path)]
        return Found(
            agents, [file.path for file in files_of(self._catalog(path).projects(time.time()), None)]
        )

    def open(self, spec: AgentSpec, rules: Rules) -> Sequence[HarnessSource]:
        from collectors.harnesses.transcripts.source import TranscriptSource

        return [TranscriptSource(self.catalogs(spec), spec, self.reader(), rules)]

    def turns(self, spec: AgentSpec, rules: Rules | None = None) -> Iterator[Turn]:
        from collectors.harnesses.transcripts.reader import Page
        from collectors.harnesses.transcripts.script import Script
        from collectors.harnesses.transcripts.source import is_repeat
        from collectors.harnesses.transcripts.transcript import Transcript

        seen: set[int] = set()
        for file in self.files(spec):
            script = Script()
            page = Page(str(file.path), rules or built_in_rules(), script)
            transcript = Transcript(file.path, self.reader()(file.id, file.subagent))
            with suppress(OSError):
                while transcript.read(page, to_end=True):
                    pass
            transcript.reader.rest(page)
            yield from script.turns([one for one in page.found if not is_repeat(one, seen)])

    def sessions(self, spec: AgentSpec) -> list[SessionFile]:
        main = (file for file in self.files(spec) if not file.subagent)
        return sorted(main, key=lambda file: (file.written_at, file.started_at), reverse=True)

    def is_interactive(self, spec: AgentSpec, session: str | None) -> bool:
        if spec.is_host and not self.marks_scripts:
            return False
        files = self.files(spec, thorough=False) if session else self.sessions(spec)[:1]
        file = next((file for file in files if session in (None, file.id)), None)
        return file is None or not self.is_headless(spec, file)

    def is_headless(self, spec: AgentSpec, file: SessionFile) -> bool:
        """True only if the transcript shows that a script ran it last."""
        return False

    def files(self, spec: AgentSpec, *, thorough: bool = True) -> list[SessionFile]:
        """Oldest first, subagents included."""
        from collectors.harnesses.transcripts.source import files_of

        indexes = (catalog.projects(time.time(), thorough=thorough) for catalog in self.catalogs(spec))
        return [file for index in indexes for file in files_of(index, spec.project) if file.is_of(spec)]

    def catalogs(self, spec: AgentSpec) -> list[Catalog]:
        roots = spec.transcripts or [(spec.harness_home or self.homes()[0]) / self.folder]
        return [self._catalog(root) for root in roots]

    def _catalog(self, root: Path) -> Catalog:
        if root not in self._catalogs:
            self._catalogs[root] = Catalog(root, self.is_transcript, self.describe)
        return self._catalogs[root]

    def _projects(self, root: Path) -> list[Path | None]:
        """A transcript that does not name its project yet waits, unless none of them does."""
        projects = list(self._catalog(root).projects(time.time()))
        return [project for project in projects if project] or projects

    def _holds_transcripts(self, path: Path) -> bool:
        if path in self._catalogs:
            return bool(self._projects(path))
        files = files_under(path, _SEARCH_DEPTH) if path.is_dir() else iter([path])
        named = (file for file in files if file == path or self.is_transcript(file.name))
        return any(identify(file, self.describe) for file in islice(named, _SAMPLED_FILES))
