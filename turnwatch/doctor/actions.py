"""Check the reset steps and the alerts without running or sending anything."""

import os
from collections.abc import Iterator, Sequence

from breaker.alerts.labels import labels
from breaker.reset.readiness import fault_in_command, faults_in
from breaker.settings import Pm2Step, PresetStep
from breaker.views import Refusal
from turnwatch.batch import idle_circuit
from turnwatch.config.model import AgentConfig, Config


def check_reset(agent: AgentConfig) -> tuple[Sequence[str], list[str]]:
    """The steps, and what is wrong with them."""
    try:
        plan = idle_circuit(agent).plan_reset()
    except Refusal as refusal:
        return (), [str(refusal)]
    others = [
        step for step in agent.breaker.reset if not isinstance(step, Pm2Step | PresetStep)
    ]  # the plan checks those
    problems = [*plan.warnings, *faults_in(agent.spec, others)]
    note = agent.breaker.note
    if note is not None and not os.access(note if note.exists() else note.parent, os.W_OK):
        problems.append(f"The note cannot be written to {note}.")
    return plan.steps, problems


def check_alerts(config: Config) -> Iterator[str]:
    for label, target in zip(labels(config.alerts), config.alerts, strict=True):
        fault = fault_in_command(target.argv, target.cwd) if target.argv else None
        yield f"{label}: {fault or 'well formed; `turnwatch alert test` tries it.'}"
