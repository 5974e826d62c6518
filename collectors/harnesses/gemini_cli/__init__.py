"""Gemini CLI: `~/.gemini/tmp/<project>/chats/session-*.jsonl`, and error reports in the temporary folder."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from collectors.harnesses.harness import Found, HarnessSource, SessionFile, folder_in, subagent_session
from collectors.harnesses.transcripts.harness import TranscriptHarness
from collectors.harnesses.transcripts.records import bytes_of, string_under
from collectors.model.events import Kind
from collectors.model.spec import AgentSpec
from collectors.profiles.rules import Rules

if TYPE_CHECKING:
    from collectors.harnesses.transcripts.reader import Reader

_HEADER_BYTES = 4096
_HASH_CHARS = 64


class GeminiCli(TranscriptHarness):
    name = "gemini-cli"
    title = "Gemini CLI"
    usual_home = ".gemini"
    folder = "tmp"
    hidden = frozenset(
        {Kind.PREMATURE_END, Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED, Kind.TRUNCATED, Kind.REFUSED}
    )

    def homes(self) -> list[Path]:
        """Its variable stands for the home folder, not for the state folder."""
        return [(folder_in("GEMINI_CLI_HOME") or Path.home()) / self.usual_home]

    def is_home(self, folder: Path) -> bool:
        """A `tmp` folder is too common to be searched on the chance."""
        marks = (folder / name for name in ("installation_id", "projects.json", "settings.json"))
        is_likely = folder.name == self.usual_home or any(mark.exists() for mark in marks)
        return is_likely and super().is_home(folder)

    def is_transcript(self, name: str) -> bool:
        return name.endswith(".jsonl") or (name.startswith("session-") and name.endswith(".json"))

    def reader(self) -> "type[Reader]":
        from collectors.harnesses.gemini_cli.reader import GeminiReader

        return GeminiReader

    def describe(self, path: Path, head: bytes) -> SessionFile | None:
        header = head[:_HEADER_BYTES]
        session = string_under("sessionId", header)
        if session is None or b'"projectHash"' not in header or b"\n" not in head:
            return None
        chats = next((parent for parent in path.parents[:3] if parent.name == "chats"), None)
        project = _project_of(chats.parent) if chats else None
        if string_under("kind", header) == "subagent":
            return SessionFile(
                subagent_session(path.parent.name, session), path, project=project, subagent=True
            )
        return SessionFile(session, path, project=project)

    def spec(self, home: Path | None, project: Path | None = None, label: str | None = None) -> AgentSpec:
        if project is not None and len(project.name) == _HASH_CHARS:
            label = project.name[:8]
        return super().spec(home, project, label)

    def find_in(self, path: Path) -> Found:
        agents, claimed = super().find_in(path)
        if not agents:
            return Found(agents, claimed)
        from collectors.harnesses.gemini_cli.reports import reports_in

        return Found(agents, claimed + reports_in(path / "tmp"))

    def open(self, spec: AgentSpec, rules: Rules) -> Sequence[HarnessSource]:
        from collectors.harnesses.gemini_cli.reports import ReportedSource

        home = spec.harness_home or self.homes()[0]
        # A copy of a home folder may bring its own reports; this machine's say nothing about it.
        is_here = home in self.homes() and not spec.transcripts
        folders = dict.fromkeys([home.parent / "tmp", *[folder_in("TMPDIR") or Path("/tmp")] * is_here])
        return [ReportedSource(self.catalogs(spec), spec, rules, list(folders))]


def _project_of(folder: Path) -> Path:
    """Early versions name the folder by a hash and do not say of what, so it has to stand for the project."""
    root = bytes_of(folder / ".project_root", _HEADER_BYTES).strip()
    return Path(os.fsdecode(root)) if root else folder


HARNESS = GeminiCli()
