"""Sort the logs and journals that a user names into agents."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from collectors.discovery.histories import adds_to_logs, histories_among
from collectors.model.observation import Observation
from collectors.model.patterns import lazy
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.parse.envelopes import parse_log_name
from collectors.sources.paths import DOCUMENT_SUFFIXES, size_of
from collectors.sources.pm2.exits import apps_started
from collectors.sources.pm2.names import DAEMON_LOG, as_in_file_names, default_home, is_module
from collectors.sources.rotation import original_of
from collectors.sources.sniff import apps_in, calls_in, marks_of
from collectors.sources.sqlite import is_sqlite
from collectors.sources.walk import files_under, is_journal_name, is_log_name

_DEPTH = 5
_DATE_IN_NAME = lazy(r"[-_.]?\d{4}-?\d\d-?\d\d(?:[-_T]\d[\d_-]*)?")
_SAYS_NOTHING = frozenset(
    {"logs", "log", "data", "var", "state", "db", ".pm2"}
    | {"journal", "turns", "calls", "events", "history", "messages", "database", "transcript", "usage"}
)


@dataclass
class _Found:
    logs: list[Path] = field(default_factory=list)
    journal: Path | None = None
    named_in_logs: bool = False
    histories: list[Path] = field(default_factory=list)


def agents_in(paths: Sequence[Path], claimed: Sequence[Path] = ()) -> list[AgentSpec]:
    """The files and folders in `claimed` are left to the reader of a known harness."""
    logs, journals, histories = _sort_files(
        [path for path in paths if not _is_within(path, claimed)], claimed
    )
    daemon_logs = [path for path in logs if path.name == DAEMON_LOG]
    real_names = {as_in_file_names(name): name for log in daemon_logs for name in apps_started(log)}
    found: dict[str, _Found] = {}
    for log in logs:
        if log not in daemon_logs:
            _add_log(found, log, real_names)
    if not found and not journals and not histories:
        found = {name: _Found() for name in real_names.values() if not is_module(name)}
    is_only = len(journals) == 1 and not found
    for journal, is_named in journals.items():
        _add_journal(found, journal, is_wanted=is_named or is_only)
    _add_histories(found, histories)
    return [_spec(name, one, daemon_logs) for name, one in sorted(found.items())]


def listing_of(paths: Sequence[Path]) -> object:
    """Changes when `agents_in` may have something new to say."""
    files = [file for path in paths for file in (files_under(path, _DEPTH) if path.is_dir() else [path])]
    return [(file, _growth(file)) for file in files if _may_matter(file)]


def _may_matter(file: Path) -> bool:
    return is_log_name(file) or is_journal_name(file) or file.suffix in DOCUMENT_SUFFIXES


def _growth(file: Path) -> int:
    """Steps up a few times while a file is young, which is when a look at its start can change."""
    size = size_of([file, file.with_name(file.name + "-wal")])
    return min(size[0], 1 << 20).bit_length() // 2 if size else 0


def _is_within(path: Path, places: Sequence[Path]) -> bool:
    return any(path.is_relative_to(place) for place in places)


def _sort_files(
    paths: Sequence[Path], claimed: Sequence[Path]
) -> tuple[list[Path], dict[Path, bool], list[Path]]:
    """The logs; the journals, with whether each was named itself; and the JSON documents that were not."""
    logs: list[Path] = []
    journals: dict[Path, bool] = {}
    histories: list[Path] = []
    for path in paths:
        if not path.is_dir():
            if is_journal_name(path) or is_sqlite(path) or histories_among([path]):
                journals[path] = True
            else:
                logs.append(path if len(paths) == 1 else original_of(path))
            continue
        files = [
            file for file in files_under(path, _DEPTH) if not file.is_dir() and not _is_within(file, claimed)
        ]
        histories += histories_among(files)
        own_logs = [original_of(file) for file in files if is_log_name(file) and file not in histories]
        own_journals = [original_of(file) for file in files if is_journal_name(original_of(file))]
        if not own_logs:  # saved output can have any name
            own_logs = [
                file for file in files if file.suffix in (".txt", "") and calls_in(file, is_journal=False)
            ]
        logs += own_logs
        journals = dict.fromkeys(own_journals, False) | journals
    return _once_each(logs), {path: journals[path] for path in _once_each(journals)}, _once_each(histories)


def _once_each(paths: Iterable[Path]) -> list[Path]:
    by_target: dict[str, Path] = {}
    for path in paths:
        by_target.setdefault(os.path.realpath(path), path)
    return list(by_target.values())


def _add_log(found: dict[str, _Found], log: Path, real_names: dict[str, str]) -> None:
    apps = apps_in(log)
    from_name = _DATE_IN_NAME.sub("", parse_log_name(_DATE_IN_NAME.sub("", original_of(log).name))[0])
    for app in apps or [from_name or _name_of_place(log)]:
        if not is_module(app):
            one = found.setdefault(one_line(real_names.get(app, app), 80), _Found())
            one.logs.append(log)
            one.named_in_logs = one.named_in_logs or bool(apps)


def _add_journal(found: dict[str, _Found], journal: Path, *, is_wanted: bool) -> None:
    looks_like_one = re.search(r"(?i)journal|turn", journal.stem) is not None
    calls = cache(partial(calls_in, journal, is_journal=True))
    if not is_wanted and not looks_like_one and not calls():
        return
    owner = _owner(found, journal, calls) if found else None
    if owner is not None and found[owner].journal is None:
        found[owner].journal = journal
    elif owner is not None and (is_wanted or not is_sqlite(journal)):
        found[owner].logs.append(journal)
    else:
        name = _name_of_place(journal) if _stem(journal) in _SAYS_NOTHING else _stem(journal)
        if name in found and not is_sqlite(journal):  # a file a day
            found[name].logs.append(journal)
        else:
            found[f"{name} ({journal.name})" if name in found else name] = _Found(journal=journal)


def _add_histories(found: dict[str, _Found], histories: list[Path]) -> None:
    """Those of one folder are one agent's."""
    for folder in dict.fromkeys(path.parent for path in histories):
        paths = [path for path in histories if path.parent == folder]
        owner = _owner(found, paths[0], partial(calls_in, paths[0], is_journal=True)) if found else None
        if owner is not None and (found[owner].logs or found[owner].journal):
            alone = (
                not any(calls_in(log, is_journal=False) for log in found[owner].logs)
                and not found[owner].journal
            )
            found[owner].histories += paths if alone else adds_to_logs(paths)
        else:
            is_named = len(paths) == 1 and _stem(paths[0]) not in _SAYS_NOTHING
            name = _stem(paths[0]).removesuffix(".traj") if is_named else _name_of_place(paths[0])
            found.setdefault(name, _Found()).histories += paths


def _owner(found: dict[str, _Found], journal: Path, its_calls: Callable[[], list[Observation]]) -> str | None:
    """By name; else by the calls that both saw; else the only agent there is."""
    with_logs = {name: one for name, one in found.items() if one.logs}
    if len(with_logs) == 1 and len(found) == 1:
        return next(iter(with_logs))
    marks = marks_of(its_calls())
    for name, one in found.items():  # two journals of the same calls, such as the guard's and the agent's
        if not one.logs and one.journal and marks & marks_of(calls_in(one.journal, is_journal=True)):
            return name
    logged = {
        name: [call for log in one.logs for call in calls_in(log, is_journal=False)]
        for name, one in with_logs.items()
    }
    shared = {name: len(marks & marks_of(calls)) for name, calls in logged.items()}
    for part in (journal.stem, *(parent.name for parent in journal.parents[:2])):
        for name in with_logs:
            if re.search(rf"(?i)(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", part):
                return name
    if any(shared.values()):
        return max(shared, key=lambda name: shared[name])
    callers = [name for name, calls in logged.items() if calls]
    return callers[0] if len(callers) == 1 else None


def _stem(path: Path) -> str:
    return one_line(_DATE_IN_NAME.sub("", path.stem), 80) or "journal"


def _name_of_place(path: Path) -> str:
    names = (parent.name for parent in path.parents if parent.name.lower() not in _SAYS_NOTHING)
    return one_line(next(filter(None, names), "agent"), 80)


def _spec(name: str, found: _Found, daemon_logs: list[Path]) -> AgentSpec:
    homes = [parent for log in found.logs for parent in log.parents]
    daemon_log = next((log for log in daemon_logs if log.parent in homes), next(iter(daemon_logs), None))
    home = daemon_log.parent if daemon_log else default_home() if default_home() in homes else None
    return AgentSpec(
        name=name,
        logs=tuple(found.logs),
        journal=found.journal,
        histories=tuple(found.histories),
        pm2=name if home is not None and found.logs else None,
        pm2_home=home,
        pm2_log=daemon_log,
        named_in_logs=found.named_in_logs,
    )
