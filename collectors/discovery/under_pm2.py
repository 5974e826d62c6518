"""Find the agents under PM2, and the journal in each one's folder."""

import os
import re
from pathlib import Path

from msgspec import structs

from collectors.discovery.histories import adds_to_logs, histories_among
from collectors.model.spec import AgentSpec
from collectors.sources.paths import expand, size_of
from collectors.sources.pm2.home import Pm2Home
from collectors.sources.pm2.names import DAEMON_LOG
from collectors.sources.sniff import calls_in, marks_of
from collectors.sources.walk import files_under, is_journal_name

_MAX_JOURNALS_TRIED = 12


def agents_under(home: Pm2Home) -> list[AgentSpec]:
    """Every app but PM2's modules: whether it is an agent shows only in its logs. Journals come later."""
    return [
        AgentSpec(name, pm2=name, pm2_home=home.path, pm2_log=home.path / DAEMON_LOG, workspace=folder)
        for name, folder in sorted(home.apps().items())
    ]


def linked_to_pm2(spec: AgentSpec, home: Pm2Home) -> AgentSpec:
    """A configured agent with what PM2 knows of it. Its logs identify it, if the config does not."""
    if spec.pm2 is None:
        logs = {os.path.realpath(path) for pattern in spec.logs for path in expand(pattern)}
        owners = (app for app in home.apps() if logs & set(map(os.path.realpath, home.logs_of(app))))
        spec = structs.replace(spec, pm2=next(owners, None))
    if spec.pm2 is None:
        return spec
    workspace = spec.workspace or home.apps().get(spec.pm2)
    return structs.replace(spec, pm2_home=home.path, pm2_log=home.path / DAEMON_LOG, workspace=workspace)


def find_journal(spec: AgentSpec, home: Pm2Home) -> Path | None:
    """The file in the app's folder that holds its calls. In a shared folder, that takes proof."""
    if spec.workspace is None or spec.pm2 is None:
        return None
    is_home = spec.workspace in (Path.home(), *Path.home().parents)
    neighbours = [app for app, folder in home.apps().items() if folder == spec.workspace and app != spec.pm2]
    files = files_under(spec.workspace, 1 if is_home else 3, in_project=True)
    candidates = sorted(filter(is_journal_name, files), key=_unlikeliness)[:_MAX_JOURNALS_TRIED]
    for path in candidates:
        # A session file is the context itself: a reset takes it away, and it repeats the conversation.
        if path == spec.session or ("session" in path.name.lower() and path.suffix == ".jsonl"):
            continue
        calls = calls_in(path, is_journal=True)
        if not calls:
            continue
        if not (neighbours or is_home) or spec.pm2.lower() in str(path.relative_to(spec.workspace)).lower():
            return path
        logged = [call for log in home.logs_of(spec.pm2) for call in calls_in(log, is_journal=False)]
        if marks_of(calls) & marks_of(logged):
            return path
    return None


def find_histories(spec: AgentSpec, home: Pm2Home) -> tuple[Path, ...]:
    """Only in a folder that the app has to itself."""
    folder = spec.workspace
    if (
        folder is None
        or folder in (Path.home(), *Path.home().parents)
        or [*home.apps().values()].count(folder) > 1
    ):
        return ()
    files = (path for path in files_under(folder, 2, in_project=True) if path != spec.session)
    return tuple(adds_to_logs(histories_among(files)))


def _unlikeliness(path: Path) -> tuple[bool, bool, int, float]:
    is_copy = re.search(r"(?i)backup|copy|old|bak", path.stem) is not None
    written_at = (size_of([path]) or (0, 0.0))[1]
    return is_copy, re.search(r"(?i)journal|turn", path.stem) is None, len(path.parts), -written_at
