"""`turnwatch protect`."""

import os
import sys
from pathlib import Path

import click
from msgspec.structs import replace

from breaker.settings import Secret
from breaker.views import Refusal, Wishes
from turnwatch.commands import options
from turnwatch.commands.output import agrees, say, show_step
from turnwatch.errors import UserError
from turnwatch.protect.flow import Protecting, Unprotecting
from turnwatch.protect.proposal import Undecided
from turnwatch.protect.services import SERVICES
from turnwatch.report.page import TerminalPage


def _secret(text: str) -> Secret:
    """`env:NAME` keeps a URL out of the shell's history."""
    return Secret((os.environ.get(text[4:], "") if text.startswith("env:") else text).strip())


@click.command()
@options.agent
@click.option("--discord", type=_secret, metavar="URL", help="Send alerts to this webhook; or env:NAME.")
@click.option("--heartbeat", type=_secret, metavar="URL", help="Have the watcher fetch this once a minute.")
@click.option("--session", metavar="FILE", help="The file in which the agent keeps its session.")
@click.option("--notes", metavar="FILE", help="The file that it reads on waking.")
@click.option("--service", type=click.Choice(SERVICES), help="What keeps the watcher running.")
@click.option("--remove", is_flag=True, help="Take the protection back.")
@click.option("--dry-run", is_flag=True, help="Show what it would do, and do nothing.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.config
def protect(
    name: str | None,
    remove: bool,
    dry_run: bool,
    yes: bool,
    config_file: Path | None,
    **wished: str | Secret | None,
) -> int:
    """Arm an agent's breaker, set up its alerts, and watch it in the background."""
    try:
        wishes = Wishes(**wished)  # type: ignore[arg-type]
        may_ask = not yes and sys.stdin.isatty()
        flow = (
            Unprotecting(name, config_file)
            if remove
            else _decided(name, wishes, config_file, may_ask=may_ask)
        )
        page = TerminalPage()
        page.title(f"{'Stop protecting' if remove else 'Protect'} {flow.name}")
        for heading, lines in flow.plan().sections:
            page.heading(heading)
            for line in lines:
                page.paragraph(line)
        click.echo("\n".join([*page.lines, ""]))
        if not agrees(dry_run=dry_run, yes=yes):
            return 0 if dry_run else 1
        outcome = flow.run(show_step)
    except Refusal as refusal:
        raise UserError(str(refusal)) from None
    say(outcome.summary)
    return 0 if outcome.ok else 1


def _decided(name: str | None, wishes: Wishes, config_file: Path | None, *, may_ask: bool) -> Protecting:
    while True:
        try:
            return Protecting(name, wishes, config_file)
        except Undecided as question:
            if not may_ask:
                raise
            say(f"Which file is its {question.what}?")
            for number, (path, why) in enumerate(question.choices, 1):
                say(f"  {number}. {path}: {why}")
            number = click.prompt("Its number", type=click.IntRange(1, len(question.choices)))
            wishes = replace(wishes, **{question.what: question.choices[number - 1][0]})
