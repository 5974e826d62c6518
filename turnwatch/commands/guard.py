"""`turnwatch guard`: a loopback proxy that asks again when a stream is cut."""

import errno
import os
import socket
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from collectors.model.call_record import CallRecord
from collectors.model.events import Kind
from collectors.model.phrases import clock
from collectors.sources.walk import is_journal_name
from turnwatch.commands import options
from turnwatch.commands.output import warn
from turnwatch.config.load import load_config
from turnwatch.config.values import parse_count, parse_duration
from turnwatch.errors import UserError
from wire.guard.limits import Limits

if TYPE_CHECKING:
    from wire.guard.upstream import Upstream

_DEFAULTS = Limits()
_MOST_ATTEMPTS = 20


def _positive_duration(text: str) -> float:
    if not (seconds := parse_duration(text)):
        raise ValueError('expected a duration above zero, such as "30s"')
    return seconds


@click.command(context_settings={"show_default": True})
@click.option("--upstream", "url", required=True, metavar="URL", help="The agent's present base URL.")
@click.option(
    "--port", required=True, type=click.IntRange(0, 65_535), metavar="N", help="0 picks a free one."
)
@click.option(
    "--journal",
    "journal_file",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Record every attempt, in a .jsonl or a .db file.",
)
@click.option("--observe", is_flag=True, help="Record only: hold nothing and never ask again.")
@click.option(
    "--attempts",
    type=click.IntRange(1, _MOST_ATTEMPTS),
    default=_DEFAULTS.attempts,
    metavar="N",
    help="For one request, the first included.",
)
@click.option(
    "--backoff",
    type=parse_duration,
    default=f"{_DEFAULTS.backoff_s:g}s",
    metavar="TIME",
    help="The most that the pauses between attempts add up to.",
)
@click.option(
    "--silence",
    type=_positive_duration,
    default=f"{_DEFAULTS.silence_s:g}s",
    metavar="TIME",
    help="A held stream that says nothing for this long counts as cut.",
)
@click.option(
    "--hold-time",
    type=parse_duration,
    default=f"{_DEFAULTS.hold_s:g}s",
    metavar="TIME",
    help="Let reasoning through once the agent has waited this long.",
)
@click.option(
    "--hold-bytes",
    type=parse_count,
    default=str(_DEFAULTS.hold_bytes),
    metavar="N",
    help="Let reasoning through once this much is held.",
)
@options.config
def guard(
    url: str,
    port: int,
    journal_file: Path | None,
    observe: bool,
    attempts: int,
    backoff: float,
    silence: float,
    hold_time: float,
    hold_bytes: int,
    config_file: Path | None,
) -> None:
    """Retry cut streams before the agent sees them.

    Point the agent's base URL at http://127.0.0.1:N. Retries cost tokens, and reasoning arrives late.
    """
    from turnwatch.live.printer import Printer
    from wire.guard.call import Setup
    from wire.guard.server import serve
    from wire.journal import Journal
    from wire.observer import Observer
    from wire.under_way import UnderWay

    if journal_file is not None and not is_journal_name(journal_file):
        raise UserError(f"Cannot tell the format of {journal_file}. End its name in .jsonl or .db.")
    config = load_config(config_file)
    for warning in config.warnings:
        warn(warning)
    rules, upstream = config.rules, _upstream(url, port)
    with ExitStack() as stack:
        listener = stack.enter_context(_listener(port))
        printer = stack.enter_context(closing(Printer(sys.stderr)))

        def tell(text: str) -> None:
            printer.say(f"{clock(time.time(), 0, seconds=True)}  {text}")

        journal = journal_file and stack.enter_context(closing(Journal(journal_file, tell)))

        under_way = stack.enter_context(closing(UnderWay(journal_file)))

        def on_record(record: CallRecord) -> None:
            if journal:
                journal.add(record)
            if record.outcome != Kind.OK or record.attempt > 1:
                tell(_summary(record))

        limits = Limits(attempts, backoff, silence, hold_time, hold_bytes)
        setup = Setup(upstream, limits, observe, Observer(os.urandom(32), rules), under_way, on_record)
        address = "http://{}:{}".format(*listener.getsockname())
        greeting = (
            f"{'Observing' if observe else 'Guarding'} {upstream.host}. The agent's base URL: {address}"
        )
        serve(listener, setup, tell, lambda: click.echo(greeting))


def _upstream(url: str, port: int) -> "Upstream":
    from wire.guard.upstream import Upstream

    try:
        upstream = Upstream(url)
    except ValueError as error:
        raise UserError(f"--upstream: {error}.") from None
    except OSError as error:
        raise UserError(f"Cannot load certificates: {error}. Check SSL_CERT_FILE and SSL_CERT_DIR.") from None
    if upstream.is_at(port):
        raise UserError("--upstream is the guard's own address. Name the provider, or choose another --port.")
    return upstream


def _listener(port: int) -> socket.socket:
    from wire.guard.server import listen

    try:
        return listen(port)
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0).lower()
        raise UserError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None


def _summary(record: CallRecord) -> str:
    how = f" ({record.broke.replace('_', ' ')})" if record.broke else ""
    then = ", asking again" if record.retried else ""
    return f"{record.model or record.api}, attempt {record.attempt}: {record.outcome.words}{how}{then}"
