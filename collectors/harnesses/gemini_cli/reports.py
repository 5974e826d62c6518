"""The error reports that Gemini CLI leaves in the temporary folder, which are its only record of a failure.

A report names no session. It belongs to the one that took back a prompt at that moment, or that holds the
tool call which the report ends with.
"""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from collectors.harnesses.gemini_cli.reader import GeminiReader
from collectors.harnesses.harness import SessionFile
from collectors.harnesses.transcripts.catalog import Catalog
from collectors.harnesses.transcripts.reader import Page
from collectors.harnesses.transcripts.records import bytes_of, moment_of, string_under
from collectors.harnesses.transcripts.source import TranscriptSource, files_of
from collectors.model.observation import Draft
from collectors.model.spec import AgentSpec
from collectors.model.text import excerpt, one_line
from collectors.profiles.rules import Rules

_STAMP = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3})Z")
_REWIND = re.compile(rb'(?m)^\{"\$rewindTo":.*\n\{"\$set":\{"lastUpdated":"([^"]+)"')
_MAX_BYTES = 32 << 20
_TOGETHER_S = 0.5
_LONGEST_CALL_S = 900.0
_LOOK_EVERY_S = 0.9
_TIMEOUT_S = 5.0  # for the report and the transcript both to be written


class _Error(msgspec.Struct):
    message: str = ""


class _Report(msgspec.Struct):
    error: _Error
    context: list[msgspec.Raw] | None = None


def reports_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.glob("gemini-client-error-Turn.run-*.json"))
    return []


class ReportedSource(TranscriptSource):
    def __init__(
        self, catalogs: Sequence[Catalog], spec: AgentSpec, rules: Rules, folders: Sequence[Path]
    ) -> None:
        super().__init__(catalogs, spec, GeminiReader, rules)
        self._report_folders = folders
        self._done: set[Path] = set()
        self._looked_at = 0.0

    def read(self, now: float | None, *, to_end: bool) -> bool:
        moment = time.time() if now is None else now
        if not 0 <= moment - self._looked_at < _LOOK_EVERY_S:
            self._looked_at = moment
            for path in (path for folder in self._report_folders for path in reports_in(folder)):
                if path not in self._done:
                    self._take_report(path, moment)
        return super().read(now, to_end=to_end)

    def _take_report(self, path: Path, now: float) -> None:
        stamp = _STAMP.search(path.name)
        failed_at = moment_of("{}:{}:{}.{}Z".format(*stamp.groups())) if stamp else None
        call = None
        if failed_at is not None:
            with suppress(OSError, ValueError, RecursionError):
                call = self._call_in(path, failed_at, now)
        if call is not None:
            self.put([call])
        if call is not None or failed_at is None or abs(now - failed_at) > _TIMEOUT_S:
            self._done.add(path)

    def _call_in(self, path: Path, failed_at: float, now: float) -> Draft | None:
        files = [
            file
            for catalog in self._catalogs
            for file in files_of(catalog.projects(now), self._spec.project)
            if file.started_at <= failed_at <= file.written_at + _LONGEST_CALL_S
            and file.path.stat().st_uid == path.stat().st_uid  # anybody can write to the temporary folder
        ]
        if not files:
            return None
        report = msgspec.json.decode(bytes_of(path, min(path.stat().st_size, _MAX_BYTES)), type=_Report)
        last_message = bytes(report.context[-1]) if report.context else b""
        tool_id = string_under("id", last_message.partition(b'"functionResponse"')[2])
        file = next((file for file in reversed(files) if _failed_then(file, failed_at, tool_id)), None)
        if file is None:
            return None
        call = GeminiReader(file.id, file.subagent, time=failed_at).observation(path.name)
        page = Page(str(path), self._rules)
        page.line = 1
        page.read_error(call, report.error.message)
        page.cite(call, excerpt(f"error: {one_line(report.error.message, 400)}"))
        return call


def _failed_then(file: SessionFile, failed_at: float, tool_id: str | None) -> bool:
    chat = bytes_of(file.path, min(file.path.stat().st_size, _MAX_BYTES), from_end=True)
    if tool_id is not None:
        return tool_id.encode() in chat
    rewinds = (moment_of(stamp.decode(errors="replace")) or 0 for stamp in _REWIND.findall(chat))
    return any(abs(rewound_at - failed_at) <= _TOGETHER_S for rewound_at in rewinds)
