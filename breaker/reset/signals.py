"""Send a signal to the agent, and to no process that merely has its old number."""

import os
import signal
from pathlib import Path

from breaker.files import cause_of, read_regular, shown
from breaker.reset import pm2
from breaker.reset.failures import NotTried
from breaker.settings import SignalStep
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line

_CLOCK_SLACK_S = 60.0
_LARGEST_PID = 2**31 - 1


def send_signal(step: SignalStep, spec: AgentSpec) -> str:
    if step.signal not in signal.Signals.__members__:
        raise NotTried(f"{one_line(step.signal)} is not a signal; use a name like SIGUSR1")
    pids = [_pid_in(step.pid_file)] if step.pid_file else _pm2_pids(spec)
    for pid in pids:
        try:
            os.kill(pid, signal.Signals[step.signal])
        except OSError as error:
            raise NotTried(f"cannot signal process {pid}: {cause_of(error)}") from None
    return f"sent to process {', '.join(map(str, pids))}"


def _pm2_pids(spec: AgentSpec) -> list[int]:
    """`pm2 sendSignal` reports success for a stopped process, so we send it ourselves."""
    if spec.pm2 is None:
        raise NotTried("nothing says which process gets it; add a pid_file to the step")
    pids = [process.pid for process in pm2.instances(spec.pm2, pm2.home_of(spec)) if process.pid]
    if not pids:
        raise NotTried(f"{one_line(spec.pm2)} is not running")
    return pids


def _pid_in(path: Path) -> int:
    try:
        text, written_at = read_regular(path, 64).strip(), path.stat().st_mtime
    except OSError as error:
        raise NotTried(f"cannot read {shown(path)}: {cause_of(error)}") from None
    # To kill(2), 0 and negative numbers mean whole groups of processes; 1 is init.
    if not text.isdigit() or not 1 < int(text) <= _LARGEST_PID or int(text) == os.getpid():
        raise NotTried(f"{shown(path)} does not hold the agent's process id")
    started_at = _started_at(int(text))
    if started_at is not None and started_at > written_at + _CLOCK_SLACK_S:
        raise NotTried(f"{shown(path)} is stale: process {int(text)} started after it was written")
    return int(text)


def _started_at(pid: int) -> float | None:
    import psutil

    try:
        return psutil.Process(pid).create_time()
    except psutil.Error:
        return None
