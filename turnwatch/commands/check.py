"""`turnwatch check`, for cron and monitoring systems."""

from pathlib import Path

import click

from collectors.snapshot import Status
from collectors.text import one_line
from turnwatch.commands import options
from turnwatch.commands.output import say, surveying, warn
from turnwatch.report import as_json as forms
from turnwatch.survey import source_warnings, worth_showing

# The worst comes last.
_EXIT_CODES = {Status.HEALTHY: 0, Status.UNKNOWN: 3, Status.WARNING: 1, Status.CRITICAL: 2}


@click.command()
@options.paths
@options.as_json
@options.only_agent
@options.config
def check(paths: tuple[str, ...], as_json: bool, only: str | None, config_file: Path | None) -> int:
    """Health now: exit 0 healthy, 1 warning, 2 critical, 3 unknown."""
    roster = options.roster_of(paths, config_file)
    with surveying(roster) as survey:
        results = [survey.read(agent, as_live=True) for agent in survey.agents(only, also_gone=False)]
    for warning in source_warnings(results, roster):
        warn(warning)
    views = [result.view for result in worth_showing(results, roster)]
    worst = max((view.verdict.status for view in views), key=list(_EXIT_CODES).index, default=Status.UNKNOWN)
    if as_json:
        agents = [forms.health_json(view) for view in views]
        say(forms.dumps({"schema": forms.SCHEMA, "status": worst.value, "agents": agents}))
    for view in () if as_json else views:
        verdict = view.verdict
        words = f"{verdict.headline} {verdict.detail} {verdict.advice}".strip()
        say(f"{verdict.status.upper()} {one_line(view.name)}: {words}")
    return _EXIT_CODES[worst]
