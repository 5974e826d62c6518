"""`turnwatch breaker`, `trust` and `alert`. What they change reaches every running turnwatch."""

import sys
import time
from pathlib import Path

import click

from breaker.messages import on_arming
from breaker.views import BreakerView, Command, Protection, Refusal
from collectors.model.phrases import clock
from turnwatch.batch import idle_circuit, protection_now
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say, warn
from turnwatch.config import trust as trusting
from turnwatch.config.load import load_config
from turnwatch.config.values import parse_duration
from turnwatch.errors import UserError
from turnwatch.report.as_json import Json, dumps, iso, protection_json

_SHOWN_ACTIONS = 8
_HELP = {
    Command.ARM: "Let it reset the agent by itself.",
    Command.DISARM: "Only observe, and say what it would have done.",
    Command.PAUSE: "Hold it back for a while.",
    Command.RESUME: "End a pause early.",
    Command.RELEASE: "Release a lock, with a fresh budget.",
}


@click.group()
def breaker() -> None:
    """Look at or control an agent's circuit breaker."""


@breaker.command()
@options.agent
@options.as_json
@options.config
def status(name: str | None, as_json: bool, config_file: Path | None) -> None:
    """Its state, budget and latest actions."""
    registry = options.registry_of((), config_file)
    agents = registry.agents() if name is None else [registry.named(name)]
    trusted = registry.config.trusted
    views = [
        (one.spec.name, idle_circuit(one, trusted=trusted).view(), protection_now(one, registry))
        for one in agents
    ]
    if as_json:
        say(dumps({"agents": [_status_json(*one) for one in views]}))
        return
    if not views:
        warn("No agent was found under PM2 or in a config. `turnwatch init` writes a config.")
    for one in views:
        _say_status(*one)


def _add_command(command: Command) -> None:
    def run(name: str | None, config_file: Path | None, pause_s: float = 0.0) -> None:
        registry = options.registry_of((), config_file)
        agent = registry.meant(name)
        try:
            say(idle_circuit(agent, trusted=registry.config.trusted).command(command, pause_s))
        except Refusal as refusal:
            raise UserError(str(refusal)) from None
        if command is Command.ARM:
            with batch_reader(registry) as reader:
                if warning := on_arming(reader.read(agent).view):
                    warn(warning)

    decorated = options.agent(options.config(run))
    if command is Command.PAUSE:
        length = click.option(
            "--for",
            "pause_s",
            type=parse_duration,
            default="30m",
            metavar="TIME",
            help="Like 2h; 30m by default.",
        )
        decorated = length(decorated)
    breaker.command(command.value, help=_HELP[command])(decorated)


for _command in Command:
    _add_command(_command)


def _status_json(name: str, view: BreakerView, protection: Protection) -> Json:
    return protection_json(protection) | {
        "name": name,
        "state": view.phase.value,
        "mode": view.mode.value,
        "resets_this_hour": view.resets_this_hour,
        "max_resets_per_hour": view.max_resets_per_hour,
        "paused_until": iso(view.paused_until),
        "hindrance": view.hindrance,
        "blocked": view.why_blocked,
        "actions": [{"time": iso(one.time), "text": one.text, "ok": one.ok} for one in view.actions],
    }


def _say_status(name: str, view: BreakerView, protection: Protection) -> None:
    now = time.time()
    pause = f", paused until {clock(view.paused_until, now)}" if view.paused_until else ""
    budget = f"{view.resets_this_hour} of {view.max_resets_per_hour} resets this hour"
    say(f"{name}: {view.phase.replace('_', ' ')}, {view.mode}{pause}; {budget}")
    say(f"  {protection.words}")
    if why := view.why_blocked or view.hindrance:
        say(f"  {why}")
    for action in view.actions[-_SHOWN_ACTIONS:]:
        say(f"  {clock(action.time, now, seconds=True)}  {action.text}")


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what it would allow, and approve nothing.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.config
def trust(dry_run: bool, yes: bool, config_file: Path | None) -> int:
    """Let ./turnwatch.toml, as it is now, act and send alerts."""
    config = load_config(config_file)
    if config.path is None:
        raise UserError("There is no ./turnwatch.toml to trust. `turnwatch init` writes one.")
    say(f"{config.path} allows this:")
    for line in trusting.describe(config):
        say(f"  {line}")
    if dry_run:
        return 0
    if not yes and sys.stdin.isatty() and not click.confirm("Trust it?", default=False):
        say("It is not trusted.")
        return 1
    trusting.trust(config)
    say("Trusted. Any change to the file has to be trusted again.")
    return 0


@click.group()
def alert() -> None:
    """Try the alerts."""


@alert.command("test")
@options.config
def send_test_alert(config_file: Path | None) -> int:
    """Send a test alert to every target in the config."""
    from breaker.alerts.outbox import send_test

    config = load_config(config_file)
    for warning in config.warnings:
        warn(warning)
    if not config.trusted:
        raise UserError(
            f"{config.path} was only found, so it sends nothing. Read it, then run `turnwatch trust`."
        )
    if not config.alerts:
        raise UserError(
            'The config has no alerts. Add one, like:\n[[alerts]]\ndiscord = "env:DISCORD_WEBHOOK"'
        )
    results = send_test(config.alerts)
    for label, error in results:
        say(f"{label}: {error or 'sent'}")
    return 1 if any(error for _, error in results) else 0
