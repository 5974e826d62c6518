"""`turnwatch` and `turnwatch demo`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnwatch.commands import options
from turnwatch.errors import UserError
from turnwatch.pipe import take_keys_from_terminal
from turnwatch.places import config_dir, state_dir

if TYPE_CHECKING:
    from tui.backend import Backend


@click.command()
@options.paths
@options.config
@options.read_only
def dashboard(paths: tuple[str, ...], config_file: Path | None, read_only: bool) -> int:
    """The live dashboard; the same as no command."""
    from turnwatch.live.backend import LiveBackend
    from turnwatch.live.engine import Engine, Options

    engine = Engine(options.registry_of(paths, config_file, live=True), Options(state_dir(), read_only))
    engine.check_history()
    return show(LiveBackend(engine))


@click.command()
@options.config
@options.read_only
def demo(config_file: Path | None, read_only: bool) -> int:
    """The dashboard on three built-in agents. It touches nothing of yours."""
    from turnwatch.demo.stage import staged_demo
    from turnwatch.live.backend import LiveBackend

    with staged_demo(read_only=read_only) as engine:
        return show(LiveBackend(engine))


def show(backend: "Backend") -> int:
    if not sys.stdout.isatty():
        raise UserError(
            "The dashboard needs a terminal. Without one, use `turnwatch report` or `turnwatch watch`."
        )
    if not sys.stdin.isatty():
        take_keys_from_terminal()
    from tui.app import Dashboard

    app = Dashboard(backend, themes_dir=config_dir() / "themes", choice_file=state_dir() / "theme")
    try:
        app.run()
    finally:
        backend.stop()
    return app.return_code or 0
