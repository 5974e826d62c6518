"""Check the reset steps and the alerts without running or sending anything."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from breaker.alerts.labels import labels
from breaker.settings import HttpStep, RunStep, SignalStep, Step
from breaker.views import Refusal
from turnwatch.batch import idle_circuit
from turnwatch.config.model import AgentConfig, Config


def check_reset(agent: AgentConfig) -> tuple[Sequence[str], list[str]]:
    """The steps, and what is wrong with them."""
    try:
        plan = idle_circuit(agent).plan_reset()
    except Refusal as refusal:
        return (), [str(refusal)]
    problems = [*plan.warnings, *filter(None, (_fault_in(step) for step in agent.breaker.reset))]
    note = agent.breaker.note
    if note is not None and not os.access(note if note.exists() else note.parent, os.W_OK):
        problems.append(f"The note cannot be written to {note}.")
    return plan.steps, problems


def check_alerts(config: Config) -> Iterator[str]:
    for label, target in zip(labels(config.alerts), config.alerts, strict=True):
        fault = _fault_in_command(target.argv, target.cwd) if target.argv else None
        yield f"{label}: {fault or 'well formed; `turnwatch alert test` tries it.'}"


def _fault_in(step: Step) -> str | None:
    if isinstance(step, RunStep):
        return _fault_in_command(step.argv, step.cwd)
    if isinstance(step, HttpStep) and not step.url.reveal():
        return "The http step has no URL: its variable is not set."
    if isinstance(step, SignalStep) and step.pid_file is not None and not step.pid_file.is_file():
        return f"The signal step will fail: there is no {step.pid_file}."
    return None


def _fault_in_command(argv: Sequence[str], folder: Path | None) -> str | None:
    if folder is not None and not folder.is_dir():
        return f"There is no folder {folder} to run {argv[0]} in."
    program = str((folder or Path()) / argv[0]) if os.sep in argv[0] else argv[0]
    return None if shutil.which(program) else f"{argv[0]} is not a program that can be run. Check its path."
