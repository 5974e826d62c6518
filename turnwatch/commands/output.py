"""What the headless commands print. Whatever came from outside is printed as text, never obeyed."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import click

from breaker.views import StepResult
from collectors.model.phrases import percent
from collectors.model.text import one_line, printable
from turnwatch.batch import BatchReader
from turnwatch.errors import UserError
from turnwatch.registry import AgentRegistry

_BAR_AFTER_S = 0.5
_BAR_WIDTH = 30


def say(text: str = "") -> None:
    sys.stdout.write(printable(text) + "\n")


def warn(text: str) -> None:
    click.echo(f"turnwatch: {printable(text)}", err=True)


def agrees(*, dry_run: bool, yes: bool) -> bool:
    if dry_run:
        say("Dry run: nothing was done.")
        return False
    if yes:
        return True
    if not sys.stdin.isatty():
        raise UserError("There is no terminal to ask on. Add --yes to go ahead, or --dry-run to look.")
    agreed = click.confirm("Go ahead?", default=False)
    if not agreed:
        say("Cancelled: nothing was done.")
    return agreed


def show_step(result: StepResult) -> None:
    word = "skipped" if result.skipped else "done" if result.ok else "FAILED"
    with suppress(OSError):
        say(f"  {word:7} {result.step}" + (f": {result.detail}" if result.detail else ""))
        sys.stdout.flush()


class ProgressBar:
    """On a terminal only, and only once the reading has taken a while."""

    def __init__(self) -> None:
        self._shown_from = time.monotonic() + _BAR_AFTER_S
        self._is_shown = False

    def __call__(self, agent: str, share: float) -> None:
        if share >= 1 and self._is_shown:
            click.echo("\r\x1b[K", err=True, nl=False)
            self._is_shown = False
        elif share < 1 and time.monotonic() > self._shown_from and sys.stderr.isatty():
            bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            click.echo(f"\rReading {one_line(agent, 24)} {bar} {percent(share)}\x1b[K", err=True, nl=False)
            self._is_shown = True


@contextmanager
def batch_reader(registry: AgentRegistry) -> Iterator[BatchReader]:
    for warning in registry.config.warnings:
        warn(warning)
    with closing(BatchReader(registry, warn, ProgressBar())) as reader:
        yield reader
