"""Stop and start one named PM2 process, and never anything else."""

import os
import re
import shutil
from pathlib import Path

from breaker.files import shown
from breaker.reset.commands import run_command
from breaker.reset.failures import NotTried, StepFailed
from breaker.settings import Pm2Step
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.sources.pm2.daemon import Pm2Process, list_processes

_TIMEOUT_S = 120.0  # An app's own kill_timeout may be long.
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
    if named := [process for process in processes if process.name == name]:
        return named
    known = one_line(", ".join(sorted({process.name for process in processes}))) or "none"
    raise NotTried(f"PM2 has no process named {one_line(name)}; it has: {known}")


def is_stopped(name: str, home: Path) -> bool:
    try:
        return all(process.state == "stopped" for process in instances(name, home))
    except NotTried:
        return False


def check(step: Pm2Step, home: Path) -> list[Pm2Process]:
    processes = instances(step.name, home)
    if not shutil.which("pm2"):
        raise NotTried("the pm2 command is not on PATH; add its folder to the PATH that turnwatch runs with")
    return processes


def control(step: Pm2Step, home: Path) -> str:
    processes = check(step, home)
    if step.action == "start" and all(process.state == "online" for process in processes):
        return "it was already running"
    # `pm2 start NAME` may take the name for a script. `restart` starts a stopped process too.
    verb = "stop" if step.action == "stop" else "restart"
    # Only what Node needs: under PM2 our own environment holds variables that mislead its command line.
    env = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR", "USER") if name in os.environ}
    env |= {"PM2_HOME": str(home), "PM2_DISABLE_VERSION_CHECK": "true", "NO_COLOR": "1"}
    run_command(["pm2", verb, step.name], home, _TIMEOUT_S, env)
    if verb == "restart" and is_stopped(step.name, home):
        raise StepFailed("it ended again at once; see its error log")
    return "stopped" if verb == "stop" else "started"
