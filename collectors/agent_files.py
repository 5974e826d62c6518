"""One agent's set of sources, kept up to date as its globs and its PM2 entry change."""

import os
from pathlib import Path

from collectors.harnesses.harness import HarnessSource
from collectors.harnesses.registry import harness_of
from collectors.model.spec import AgentSpec
from collectors.parse.timestamps import DatePart, Zone, parse_stamp
from collectors.profiles.entries import Voter
from collectors.profiles.rules import Rules
from collectors.sources.days import is_dated
from collectors.sources.document import DocumentSource, is_document
from collectors.sources.journal.schema import ColumnMap, mapping_of
from collectors.sources.journal.source import JournalSource
from collectors.sources.logs.calendar import Calendar
from collectors.sources.logs.source import LogSource
from collectors.sources.paths import (
    DATABASE_SUFFIXES,
    DOCUMENT_SUFFIXES,
    JSON_LINES_SUFFIXES,
    expand,
    size_of,
)
from collectors.sources.pm2.exits import apps_started, zone_of_daemon
from collectors.sources.pm2.home import Pm2Home
from collectors.sources.rotation import original_of
from collectors.sources.runs import calling_since
from collectors.sources.sqlite import is_sqlite


class AgentFiles:
    def __init__(self, spec: AgentSpec, rules: Rules, pm2: Pm2Home | None) -> None:
        self.spec = spec
        self.sources: dict[Path, LogSource | JournalSource | DocumentSource | HarnessSource] = {}
        self.unmatched: list[Path] = []  # globs that match nothing yet
        self.past_days: set[Path] = set()  # no longer followed, and kept until their events are settled
        self.rules, self._pm2 = rules, pm2
        self.voter = Voter(rules, spec.profile)
        self._zone = _zone_of(spec)
        self._calendar = Calendar(self._zone, self._first_start())
        self.harness = harness_of(spec)
        self.of_harness = self.harness.open(spec, rules) if self.harness else ()
        self.sources.update((source.path, source) for source in self.of_harness)
        self.refresh()

    def refresh(self) -> None:
        count = len(self.sources)
        spec = self.spec
        # The largest first: the others take their dates from it, if they must.
        logs = self._logs()
        for path in sorted(logs, key=lambda path: -(size_of([path]) or (0,))[0]):
            if path not in self.sources:
                is_journal = path.suffix in JSON_LINES_SUFFIXES + DATABASE_SUFFIXES or is_sqlite(path)
                is_journal = is_journal or is_document(path, self.voter)
                source = self._journal(path) if is_journal else self._log(path, is_journal=False)
                if count and isinstance(source, LogSource):
                    for other in self.logs():
                        source.tail.skip_if_copy_of(other.tail)
                self.sources[path] = source
        for path in spec.journals:
            if path not in self.sources:
                self.sources[path] = self._journal(path)
        if spec.records is not None and spec.records not in self.sources:
            self.sources[spec.records] = self._log(spec.records, is_journal=True)
        for path in (path for pattern in spec.histories for path in expand(pattern)):
            if path not in self.sources:
                self.sources[path] = DocumentSource(path, self.voter, self._zone)
        if spec.pm2_log is not None and spec.pm2_log not in self.sources and spec.pm2_log.exists():
            self.sources[spec.pm2_log] = LogSource(
                spec.pm2_log, spec.pm2 or spec.name, self.voter, self._zone, self._calendar
            )
        self._let_go_of_past_days({*logs, *spec.journals, spec.records})

    def logs(self) -> list[LogSource]:
        return [source for source in self.sources.values() if isinstance(source, LogSource)]

    def journals(self) -> list[JournalSource]:
        return [source for source in self.sources.values() if isinstance(source, JournalSource)]

    def calling_since(self) -> float | None:
        """When the earliest call began that the guard or the recorder sees in flight."""
        journals = {
            self.spec.records,
            self.spec.journal,
            *(log.path for log in self.logs() if log.role == "journal"),
        }
        return min(filter(None, (calling_since(path) for path in journals if path)), default=None)

    def folders(self) -> set[Path]:
        """Where a change may be one of ours."""
        paths = (path for path, one in self.sources.items() if one not in self.of_harness)
        plain = {Path(os.path.realpath(path)).parent for path in paths}  # resolve() raises on a loop of links
        return plain.union(*(source.folders() for source in self.of_harness))

    def raw_logs(self) -> list[Path]:
        """The text files that a person may want to read as they are."""
        logs = [path for path, source in self.sources.items() if isinstance(source, LogSource)]
        return [path for source in self.of_harness for path in source.logs()] + logs

    def close(self) -> None:
        for source in self.sources.values():
            source.close()

    def _let_go_of_past_days(self, wanted: set[Path | None]) -> None:
        """Or a watcher would keep a file open for every day that it has run."""
        daily = (one for one in self.sources.values() if isinstance(one, LogSource | JournalSource))
        self.past_days = {one.path for one in daily if one.path not in wanted and is_dated(one.path)}
        for source in [self.sources[path] for path in self.past_days]:
            done, total = source.progress()
            if done == total and not any(buffer.observations() for buffer in source.buffers):
                self.sources.pop(source.path).close()

    def _logs(self) -> list[Path]:
        spec = self.spec
        if not spec.logs:
            # What a known harness prints is its conversation; its calls are in its own files.
            is_own = spec.is_host or not spec.harness
            return self._pm2.logs_of(spec.pm2) if self._pm2 and spec.pm2 and is_own else []
        matches = {pattern: expand(pattern) for pattern in spec.logs}
        self.unmatched = [pattern for pattern, paths in matches.items() if not paths]
        paths = [path for paths in matches.values() for path in paths if path not in spec.journals]
        # A live file's tail reads its rotated copies too. One copy, named alone, is read alone.
        return list(
            dict.fromkeys(
                original_of(path) if len(paths) > 1 or path not in spec.logs else path for path in paths
            )
        )

    def _log(self, path: Path, *, is_journal: bool) -> LogSource:
        app = (self.spec.pm2 or self.spec.name) if self.spec.named_in_logs else ""
        crashes = self.spec.pm2_log is None or not self.spec.pm2_log.exists()
        return LogSource(
            path, app, self.voter, self._zone, self._calendar, is_journal=is_journal, crashes=crashes
        )

    def _journal(self, path: Path) -> LogSource | JournalSource | DocumentSource:
        has_content = (size_of([path]) or (0,))[0] > 0
        if is_document(path, self.voter) if has_content else path.suffix in DOCUMENT_SUFFIXES:
            return DocumentSource(path, self.voter, self._zone)
        is_text = path.suffix in JSON_LINES_SUFFIXES or (has_content and path.suffix not in DATABASE_SUFFIXES)
        if is_text and not is_sqlite(path):
            return self._log(path, is_journal=True)
        return JournalSource(
            path, mapping_of(self.spec) if path in self.spec.journals else ColumnMap(), self.voter, self._zone
        )

    def _first_start(self) -> float | None:
        spec = self.spec
        text = apps_started(spec.pm2_log).get(spec.pm2 or spec.name) if spec.pm2_log else None
        stamp = parse_stamp(text) if text else None
        if stamp is None or stamp.date_part is not DatePart.FULL:
            return None
        return (
            self._zone.moments(stamp.wall_s)[0] if stamp.offset_s is None else stamp.wall_s - stamp.offset_s
        )


def _zone_of(spec: AgentSpec) -> Zone:
    if spec.timezone:
        from zoneinfo import ZoneInfo

        return Zone(ZoneInfo(spec.timezone))
    return zone_of_daemon(spec.pm2_log) if spec.pm2_log else Zone()
