"""`turnwatch watch`: the engine with no screen."""

import signal
import threading
from pathlib import Path

import click

from turnwatch.commands import options
from turnwatch.errors import UserError
from turnwatch.live.engine import Engine, Options
from turnwatch.live.narrator import Narrator
from turnwatch.places import state_dir


@click.command()
@options.paths
@options.as_json
@options.read_only
@options.config
def watch(paths: tuple[str, ...], as_json: bool, read_only: bool, config_file: Path | None) -> None:
    """Follow, alert and run the breaker, with no screen. Prints each new event."""
    roster = options.roster_of(paths, config_file, live=True)
    config = roster.config
    if config.armed and not config.trusted and not read_only:
        raise UserError(
            f"{config.path} arms the breaker, but was only found here and is not trusted. "
            "Read it, then run `turnwatch trust`, or name it with --config."
        )
    engine = Engine(roster, Options(state_dir(), read_only))
    engine.check_history()
    if not config.trusted:
        engine.notify(f"{config.path} is not trusted, so it does not act or alert. See `turnwatch trust`.")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as nohup leaves it
        signal.signal(signal.SIGHUP, lambda *_: stopping.set())
    narrator = Narrator(as_json=as_json)
    running = threading.Thread(
        target=engine.run, args=(narrator.on_snapshot, narrator.on_event), name="engine"
    )
    running.start()
    while running.is_alive() and not stopping.wait(1):
        # With its reader gone, as after `| head`, a watcher that does nothing else has no purpose.
        if narrator.out.is_broken and not (config.armed or config.alerts):
            break
    is_unasked = not running.is_alive()
    engine.stop()
    running.join()
    narrator.close()
    if is_unasked:
        raise click.ClickException("The watcher stopped by a fault of its own. Please report this.")
