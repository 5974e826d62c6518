"""`turnwatch watch`: the engine with no screen."""

import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import click

from breaker.views import Snapshot
from turnwatch.commands import options
from turnwatch.config import last_good
from turnwatch.config.follow import ConfigFollower
from turnwatch.errors import UserError
from turnwatch.live.engine import Engine, Options
from turnwatch.live.printer import WatchPrinter
from turnwatch.places import state_dir


@click.command()
@options.paths
@options.as_json
@click.option("--metrics", "address", metavar="HOST:PORT", help="Serve Prometheus metrics at /metrics.")
@click.option(
    "--keep-going", is_flag=True, help="If the config is broken or not trusted, start with the last good one."
)
@options.read_only
@options.config
def watch(
    paths: tuple[str, ...],
    as_json: bool,
    address: str | None,
    keep_going: bool,
    read_only: bool,
    config_file: Path | None,
) -> None:
    """Follow, alert and run the breaker, with no screen. Prints each new event."""
    engine = _engine(paths, config_file, read_only=read_only, keep_going=keep_going)
    stopping = _stop_on_signals()
    with ExitStack() as opened:
        printer = opened.enter_context(closing(WatchPrinter(as_json=as_json)))
        listeners: list[Callable[[Snapshot], None]] = [printer.on_snapshot]
        if address is not None:
            from turnwatch.metrics.server import MetricsServer

            server = opened.enter_context(closing(MetricsServer(address)))
            printer.tell(f"Metrics are at {server.url}")
            listeners.insert(0, server.on_snapshot)

        def publish(snapshot: Snapshot) -> None:
            for listener in listeners:
                listener(snapshot)

        _run(engine, publish, printer, stopping)


def _engine(paths: tuple[str, ...], config_file: Path | None, *, read_only: bool, keep_going: bool) -> Engine:
    registry = options.registry_of(paths, config_file, live=True, or_last_good=keep_going)
    config = registry.config
    if config.armed and not config.trusted and not read_only:
        raise UserError(
            f"{config.path} arms the breaker, but was only found here and is not trusted. "
            "Read it, then run `turnwatch trust`, or name it with --config."
        )
    follower = ConfigFollower(config_file, last_good.keep if keep_going else None)
    engine = Engine(registry, Options(state_dir(), read_only, is_dashboard=False), follower)
    engine.check_history()
    if not config.trusted:
        engine.notify(f"{config.path} is not trusted, so it does not act or alert. See `turnwatch trust`.")
    return engine


def _stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as nohup leaves it
        signal.signal(signal.SIGHUP, lambda *_: stopping.set())
    return stopping


def _run(
    engine: Engine, publish: Callable[[Snapshot], None], printer: WatchPrinter, stopping: threading.Event
) -> None:
    running = threading.Thread(target=engine.run, args=(publish, printer.on_event), name="engine")
    running.start()
    while running.is_alive() and not stopping.wait(1):
        # With its reader gone, as after `| head`, a watcher that does nothing else has no purpose.
        config = engine.registry.config
        if printer.out.is_broken and not (config.armed or config.alerts):
            break
    is_unasked = not running.is_alive()
    engine.stop()
    running.join()
    if is_unasked:
        raise click.ClickException("The watcher stopped by a fault of its own. Please report this.")
