"""`turnwatch replay`."""

from pathlib import Path

import click

from turnwatch.commands import options
from turnwatch.commands.dashboard import show
from turnwatch.commands.output import ProgressBar, warn
from turnwatch.errors import UserError


@click.command()
@options.paths
@click.option(
    "--at",
    metavar="TIME|TURN",
    help="Open here: 17:58, '2026-03-10 17:58', 2h (before the end) or a turn. "
    "By default, at the latest incident or reset.",
)
@click.option(
    "--threshold", type=click.IntRange(min=1), metavar="N", help="Try the breaker with N strikes in a row."
)
@options.only_agent
@options.config
def replay(
    paths: tuple[str, ...], at: str | None, threshold: int | None, only: str | None, config_file: Path | None
) -> int:
    """The dashboard over the past. It never acts or alerts."""
    from breaker.views import Refusal
    from turnwatch.replay import targets
    from turnwatch.replay.backend import ReplayBackend
    from turnwatch.replay.recordings import recorded

    registry = options.registry_of(paths, config_file)
    for warning in registry.config.warnings:
        warn(warning)
    try:
        if at is not None:
            targets.check_form(at)
        tracks = recorded(registry, only, threshold, warn, ProgressBar())
        if not tracks:
            raise UserError("There is nothing to replay: no call, reset or exit is on record.")
        first, place = targets.opening(tracks) if at is None else targets.find(at, tracks)
    except Refusal as refusal:
        raise UserError(str(refusal)) from None
    return show(ReplayBackend([track.name for track in tracks], lambda *_: [first, *tracks], lambda _: place))
