"""Whether the reset steps could run now, and would clear anything. Nothing is run."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from breaker.files import shown
from breaker.presets.step import checked_target
from breaker.reset import pm2
from breaker.reset.failures import NotTried
from breaker.reset.session_files import Likelihood, session_files
from breaker.settings import ArchiveStep, HttpStep, Pm2Step, PresetStep, RunStep, SignalStep, Step
from collectors.model.phrases import sentence
from collectors.model.spec import AgentSpec


def faults_in(spec: AgentSpec, steps: Sequence[Step]) -> list[str]:
    one_for_each_app = {step.name if isinstance(step, Pm2Step) else step: step for step in steps}.values()
    faults = [*(_fault_in(step, spec) for step in one_for_each_app), missed_id_file(spec, steps)]
    return list(dict.fromkeys(filter(None, faults)))


def missed_id_file(spec: AgentSpec, steps: Sequence[Step]) -> str | None:
    """A preset begins a new session, and a program that resumes by id goes back to the old one."""
    if not any(isinstance(step, PresetStep) for step in steps) or any(
        isinstance(step, ArchiveStep | RunStep | HttpStep) for step in steps
    ):
        return None
    found = (
        one.path for one in session_files(spec, None, time.time()) if one.likelihood is Likelihood.HOLDS_ID
    )
    if (path := next(found, None)) is None:
        return None
    return (
        f"{shown(path)} holds the session's id, so the agent may resume it after the preset. "
        "Archive that file instead; `turnwatch protect` sets that up."
    )


def fault_in_command(argv: Sequence[str], folder: Path | None) -> str | None:
    if folder is not None and not folder.is_dir():
        return f"There is no folder {folder} to run {argv[0]} in."
    program = str((folder or Path()) / argv[0]) if os.sep in argv[0] else argv[0]
    return None if shutil.which(program) else f"{argv[0]} is not a program that can be run. Check its path."


def _fault_in(step: Step, spec: AgentSpec) -> str | None:
    try:
        match step:
            case Pm2Step():
                pm2.check(step, pm2.home_of(spec))
            case PresetStep():
                checked_target(step, spec, None)
            case RunStep():
                return fault_in_command(step.argv, step.cwd)
            case HttpStep() if not step.url.reveal():
                return "The http step has no URL: its variable is not set."
            case SignalStep(pid_file=Path() as path) if not path.is_file():
                return f"The signal step will fail: there is no {path}."
    except NotTried as problem:
        return f"{sentence(str(problem))}."
    return None
