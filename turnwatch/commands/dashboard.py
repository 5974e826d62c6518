"""`turnwatch` and `turnwatch demo`."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnwatch.commands import options
from turnwatch.config.follow import ConfigFollower
from turnwatch.errors import UserError
from turnwatch.memory import loading
from turnwatch.pipe import take_keys_from_terminal
from turnwatch.places import config_dir, state_dir

if TYPE_CHECKING:
    from tui.app import Dashboard
    from tui.backend import Backend

_SCREEN_EXIT_S = 10.0


@click.command()
@options.paths
@options.config
@options.read_only
def dashboard(paths: tuple[str, ...], config_file: Path | None, read_only: bool) -> int:
    """The live dashboard; the same as no command."""
    with loading():
        from turnwatch.live.backend import LiveBackend
        from turnwatch.live.engine import Engine, Options

    registry = options.registry_of(paths, config_file, live=True)
    engine = Engine(registry, Options(state_dir(), read_only), ConfigFollower(config_file))
    engine.check_history()
    backend = LiveBackend(engine)
    return show(backend, first=backend.open)


@click.command()
@options.config
@options.read_only
def demo(config_file: Path | None, read_only: bool) -> int:
    """The dashboard on four built-in agents. It touches nothing of yours."""
    from turnwatch.demo.stage import staged_demo
    from turnwatch.live.backend import LiveBackend

    with staged_demo(read_only=read_only) as engine:
        return show(LiveBackend(engine))


def show(backend: "Backend", first: Callable[[], None] = lambda: None) -> int:
    """`first` is called once there is known to be a terminal, before the screen is loaded."""
    if not sys.stdout.isatty():
        raise UserError(
            "The dashboard needs a terminal. Without one, use `turnwatch report` or `turnwatch watch`."
        )
    if not sys.stdin.isatty():
        take_keys_from_terminal()
    with ExitStack() as at_the_end:
        at_the_end.callback(backend.stop)
        with loading():
            first()
            from tui.app import Dashboard

            app = Dashboard(backend, themes_dir=config_dir() / "themes", choice_file=state_dir() / "theme")
        signal_codes = _quit_on_signals(app)
        at_the_end.callback(app.finish_actions)
        app.run()
    return signal_codes[0] if signal_codes else app.return_code or 0


def _quit_on_signals(app: "Dashboard") -> list[int]:
    """A closed terminal or a `kill` must not end a reset half way. The list gets each signal's exit code."""
    codes: list[int] = []

    def leave() -> None:
        # Textual can block for ever on a terminal that is gone, so nothing here waits for it.
        with suppress(Exception):  # its loop has not begun, or has ended
            app.call_later(app.action_quit)
        app.finish_actions()
        time.sleep(_SCREEN_EXIT_S)
        app.finish_actions()
        os._exit(codes[0])

    def on_signal(number: int, _: object) -> None:
        codes.append(128 + number)
        if len(codes) == 1:
            threading.Thread(target=leave, name="leave", daemon=True).start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as nohup leaves it
            signal.signal(number, on_signal)
    return codes
