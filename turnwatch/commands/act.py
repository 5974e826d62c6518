"""`turnwatch reset`, `undo` and `prune`: show the exact steps, ask, and run them."""

import signal
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import click

from breaker.reset.runner import OnStep
from breaker.views import Outcome, Plan, Refusal
from collectors.model.views import AgentView
from turnwatch.batch import BatchReader, idle_circuit
from turnwatch.commands import options
from turnwatch.commands.output import agrees, say, show_step, warn
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.registry import AgentRegistry

_FAILED = 1
_GLANCE_S = 5.0
_Action = Callable[[OnStep], Outcome]


def _acting(command: Callable[..., int]) -> click.Command:
    for decorate in (
        options.config,
        options.read_only,
        click.option("--yes", is_flag=True, help="Do not ask."),
        click.option("--dry-run", is_flag=True, help="Show the steps, and run none."),
        options.agent,
    ):
        command = decorate(command)
    return click.command()(command)


@_acting
def reset(name: str | None, dry_run: bool, yes: bool, read_only: bool, config_file: Path | None) -> int:
    """Run an agent's reset steps. Nothing is deleted."""
    registry = options.registry_of((), config_file)
    agent = registry.meant(name)
    name = agent.spec.name
    circuit = idle_circuit(agent, read_only=read_only, config_file=registry.config.path)

    def plan() -> Plan:
        if not (planned := circuit.plan_reset()).steps:
            raise UserError(
                f"{name} has no reset steps. `turnwatch protect` works them out. Or add to the config:\n"
                f'[agents."{name}".breaker]\n'
                'reset = [{ pm2 = "stop" }, { archive = "session.json" }, { pm2 = "start" }]'
            )
        return planned

    def act(on_step: OnStep) -> Outcome:
        return circuit.reset(_glance(registry, agent), on_step)

    return _offer(f"Reset {name}", plan, act, registry, dry_run=dry_run, yes=yes)


@_acting
def undo(name: str | None, dry_run: bool, yes: bool, read_only: bool, config_file: Path | None) -> int:
    """Bring back what the last reset or prune archived."""
    registry = options.registry_of((), config_file)
    agent = registry.meant(name)
    name, circuit = agent.spec.name, idle_circuit(agent, read_only=read_only)
    return _offer(f"Undo for {name}", circuit.plan_undo, circuit.undo, registry, dry_run=dry_run, yes=yes)


@_acting
def prune(name: str | None, dry_run: bool, yes: bool, read_only: bool, config_file: Path | None) -> int:
    """Move the oldest sections of an agent's notes to the archive."""
    registry = options.registry_of((), config_file)
    agent = registry.meant(name)
    name, circuit = agent.spec.name, idle_circuit(agent, read_only=read_only)
    return _offer(
        f"Prune {name}'s notes", circuit.plan_prune, circuit.prune, registry, dry_run=dry_run, yes=yes
    )


def _glance(registry: AgentRegistry, agent: AgentConfig) -> AgentView | None:
    """For the note. It is the poorer without one, but the way out must not depend on reading anything."""
    deadline = time.monotonic() + _GLANCE_S

    def keep_time(_: str, share: float) -> None:
        if share < 1 and time.monotonic() > deadline:
            raise TimeoutError("its files are large")

    try:
        with closing(BatchReader(registry, warn, keep_time)) as reader:
            return reader.read(agent).view
    except Exception as error:
        warn(f"Going ahead without its last good turn: {error}")
        return None


def _offer(
    title: str,
    plan: Callable[[], Plan],
    action: _Action,
    registry: AgentRegistry,
    *,
    dry_run: bool,
    yes: bool,
) -> int:
    try:
        if not _agreed(title, plan(), registry, dry_run=dry_run, yes=yes):
            return 0 if dry_run else _FAILED
        return _carry_out(action)
    except Refusal as refusal:
        raise UserError(str(refusal)) from None


def _agreed(title: str, plan: Plan, registry: AgentRegistry, *, dry_run: bool, yes: bool) -> bool:
    say(f"{title}:")
    for number, step in enumerate(plan.steps, 1):
        say(f"  {number}. {step}")
    for warning in plan.warnings:
        say(f"Note: {warning}")
    if plan.reset_impact:
        say("At stake:")
    for line in plan.reset_impact:
        say(f"  {line}")
    config = registry.config
    if not config.trusted:
        say(f"Note: these steps come from {config.path}, which was only found and is not trusted.")
    return agrees(dry_run=dry_run, yes=yes)


def _carry_out(action: _Action) -> int:
    """Ctrl-C or a lost connection must not leave the agent stopped. Every step has its time limit."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    outcome = action(show_step)
    say(outcome.summary)
    return 0 if outcome.ok else _FAILED
