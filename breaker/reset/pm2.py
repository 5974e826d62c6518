"""Stop and start one named PM2 process, and never anything else."""

import os
import re
import shutil
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from breaker.files import shown
from breaker.reset.commands import run_command
from breaker.reset.failures import NotTried, StepFailed, Unanswered
from breaker.settings import Pm2Step
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.sources.pm2.daemon import Pm2Process, ask, list_processes

_TIMEOUT_S = 120.0  # An app's own kill_timeout may be long.
# PM2 calls an app online as soon as it is spawned. One that is still there after this long has started.
_STEADY_S = 2.0
_LOOK_EVERY_S = 0.2
# What PM2 would take for something else: everything, an option, a pattern, an id (whatever JavaScript
# reads as a number), or a config file, which it would evaluate.
_NOT_A_NAME = re.compile(
    r"""(?xs)
      all | pipe | -.* | /.*/ | /
    | \s* (?: [+-]? (?: (?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)? | Infinity ) | 0[xXoObB][\da-fA-F]+ )? \s*
    | .* \.(?:json|ya?ml|config\.[cm]?js) .*
    """
)


def home_of(spec: AgentSpec) -> Path:
    return spec.pm2_home or Path(os.environ.get("PM2_HOME") or Path.home() / ".pm2")


def instances(name: str, home: Path) -> list[Pm2Process]:
    """Asked before every `pm2` command, which would otherwise start a daemon or match a namespace."""
    if _NOT_A_NAME.fullmatch(name) or not name.isprintable():
        raise NotTried(
            f"PM2 would not take “{one_line(name)}” for the name of one process; rename the process"
        )
    processes = list_processes(home)
    if processes is None:
        raise NotTried(f"no PM2 daemon answers in {shown(home)}; start it, or point PM2_HOME at its folder")
    named = [process for process in processes if process.name == name]
    if len(namespaces := sorted({process.namespace for process in named})) > 1:
        raise NotTried(
            f"PM2 has an app named {one_line(name)} in each of the namespaces "
            f"{one_line(', '.join(namespaces))}; give each a name of its own"
        )
    if named:
        return named
    known = one_line(", ".join(sorted({process.name for process in processes}))) or "none"
    raise NotTried(f"PM2 has no process named {one_line(name)}; it has: {known}")


def known_instances(name: str, home: Path) -> list[Pm2Process]:
    try:
        return instances(name, home)
    except NotTried:
        return []


def is_stopped(name: str, home: Path) -> bool:
    return {process.state for process in known_instances(name, home)} == {"stopped"}


def check(step: Pm2Step, home: Path) -> list[Pm2Process]:
    processes = instances(step.name, home)
    if not shutil.which("pm2"):
        raise NotTried("the pm2 command is not on PATH; add its folder to the PATH that turnwatch runs with")
    return processes


def control(step: Pm2Step, home: Path, *, watch_again: bool = False) -> str:
    """`pm2 stop` turns an app's `watch` off. `watch_again` makes a start turn it back on."""
    processes = check(step, home)
    if step.action == "stop":
        _stop(processes, home)
        return "stopped"
    toggle = ["--watch"] if watch_again and not any(one.watches_folder for one in processes) else []
    if step.action == "start" and not toggle and all(one.state == "online" for one in processes):
        return "it was already running"
    # `pm2 start NAME` may take the name for a script. `restart` starts a stopped process too.
    _run_pm2(["restart", step.name, *toggle], home)
    return "started"


def confirm_running(name: str, home: Path) -> None:
    """Raise `StepFailed` unless it stays up. An app that does one wake in each run may end without an error."""
    first = instances(name, home)
    age_s = time.time() - max(process.launched_at or 0.0 for process in first)
    deadline = time.monotonic() + min(_STEADY_S - age_s, _STEADY_S)
    launches = _launches(first)
    while True:
        for process in instances(name, home):
            has_ended = process.state not in ("online", "launching") or process.launched_at not in launches
            if is_down(process) or (has_ended and process.exit_code):
                code = f" with exit code {process.exit_code}" if process.exit_code else ""
                raise StepFailed(f"it ended again at once{code}; see its error log")
        if time.monotonic() >= deadline:
            return
        time.sleep(_LOOK_EVERY_S)


def is_down(process: Pm2Process) -> bool:
    """PM2 will not start it by itself."""
    return process.state == "errored" or (process.state == "stopped" and not process.has_cron)


@contextmanager
def kept_stopped(names: Sequence[str], home: Path) -> Iterator[None]:
    """PM2 may start a stopped app by itself. Stop it again before a step, and fail a step that it ran into."""
    launches = {}
    for name in names:
        processes = known_instances(name, home)
        if any(process.has_cron or process.watches_paths for process in processes):
            if not is_stopped(name, home):
                _stop(processes, home)
            launches[name] = _launches(instances(name, home))
    yield
    for name, before in launches.items():
        if _launches(known_instances(name, home)) != before:
            raise Unanswered(
                f"PM2 started {one_line(name)} during this step, by its cron_restart or watch setting, "
                "so it may have the old session in memory; try again"
            )


def _launches(processes: Sequence[Pm2Process]) -> set[float | None]:
    return {process.launched_at for process in processes}


def _stop(processes: Sequence[Pm2Process], home: Path) -> None:
    if not any(process.watches_paths for process in processes):
        _run_pm2(["stop", processes[0].name], home)
        return
    # The command would forget the watched paths, and none brings them back. The daemon's own stop keeps them.
    try:
        for process in processes:
            ask(home, "stopProcessId", process.pm_id, _TIMEOUT_S)
    except (OSError, struct.error):
        raise Unanswered("the PM2 daemon did not answer") from None


def _run_pm2(arguments: Sequence[str], home: Path) -> None:
    # Only what Node needs: under PM2 our own environment holds variables that mislead its command line.
    env = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR", "USER") if name in os.environ}
    env |= {"PM2_HOME": str(home), "PM2_DISABLE_VERSION_CHECK": "true", "NO_COLOR": "1"}
    run_command(["pm2", *arguments], home, _TIMEOUT_S, env)
