"""`python -m benchmarks [ROW]...`"""

import os
import sys
from pathlib import Path
from unittest.mock import patch

import click

from benchmarks import crowd, fleet, others, reports, screens, tap
from benchmarks.bench import Bench, Void, scratch_env
from benchmarks.table import Figure, Result, markdown
from benchmarks.terminal import ProbeError

_WITH_PEERS = (reports.pm2, reports.shapes, reports.claude, reports.journal, screens.start, screens.live)
_ALONE = (
    reports.scale,
    screens.fill,
    crowd.crowd,
    fleet.fleet,
    others.hostile,
    others.seek,
    others.guard,
    tap.run,
)
ROWS = {row.__name__: row for row in (*_WITH_PEERS, *_ALONE)}


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option(
    "--mb", default=100.0, type=click.FloatRange(0.1), help="The small set; the large is ten times it."
)
@click.option("--runs", default=7, type=click.IntRange(1), help="A time is the median of this many.")
@click.option("--idle", default=20.0, type=click.FloatRange(1), help="Seconds to watch an idle screen.")
@click.option("--crowd", "crowd_s", default=180.0, type=click.FloatRange(1), help="Seconds for `crowd`.")
@click.option(
    "--cache",
    default=Path(__file__).parent / ".cache",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Where the data and the peers are kept.",
)
def main(rows: tuple[str, ...], mb: float, runs: int, idle: float, crowd_s: float, cache: Path) -> None:
    """Measure the named rows, or all, and print Markdown. Exits with 1 if a "must" is missed."""
    bench, results = Bench(cache, mb, runs, idle, crowd_s), []
    for name in rows or ROWS:
        click.echo(f"{name}…", err=True)
        results += _measured(name, bench)
    click.echo(markdown(results))
    sys.exit(0 if all(result.holds for result in results) else 1)


def _measured(name: str, bench: Bench) -> list[Result]:
    try:
        if ROWS[name] is not others.guard:
            return list(ROWS[name](bench))
        # The guard is started as in the tests, with this process's environment.
        with scratch_env() as env, patch.dict(os.environ, env, clear=True):
            return list(others.guard(bench))
    except (Void, ProbeError, OSError) as error:
        return [Figure(name, f"void: {str(error)[:400]}", holds=False)]


main()
