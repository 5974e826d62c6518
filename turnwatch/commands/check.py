"""`turnwatch check`, for cron and monitoring systems."""

from pathlib import Path

import click
from msgspec.structs import replace

from breaker.settings import Mode
from collectors.model.text import one_line
from collectors.model.views import AgentView, Status
from turnwatch.batch import BatchResult, idle_circuit, protection_now, source_warnings, worth_showing
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say, warn
from turnwatch.registry import AgentRegistry
from turnwatch.report import as_json as forms

# The worst comes last.
_EXIT_CODES = {Status.HEALTHY: 0, Status.UNKNOWN: 3, Status.WARNING: 1, Status.CRITICAL: 2}


@click.command()
@options.paths
@options.as_json
@options.only_agent
@options.config
def check(paths: tuple[str, ...], as_json: bool, only: str | None, config_file: Path | None) -> int:
    """Health now: exit 0 healthy, 1 warning, 2 critical, 3 unknown."""
    registry = options.registry_of(paths, config_file)
    with batch_reader(registry) as reader:
        results = [reader.read(agent, as_live=True) for agent in reader.agents(only, also_gone=False)]
    for warning in source_warnings(results, registry):
        warn(warning)
    views = [_with_breaker(result, registry) for result in worth_showing(results, registry)]
    worst = max((view.verdict.status for view in views), key=list(_EXIT_CODES).index, default=Status.UNKNOWN)
    if as_json:
        agents = [forms.health_json(view) for view in views]
        say(forms.dumps({"schema": forms.SCHEMA, "status": worst.value, "agents": agents}))
    for view in () if as_json else views:
        verdict = view.verdict
        words = f"{verdict.headline} {verdict.detail} {verdict.advice}".strip()
        say(f"{verdict.status.upper()} {one_line(view.name)}: {words}")
    return _EXIT_CODES[worst]


def _with_breaker(result: BatchResult, registry: AgentRegistry) -> AgentView:
    """An agent whose breaker is blocked has lost its protection, however well it is doing now."""
    agent, view, verdict = result.agent, result.view, result.view.verdict
    if registry.paths and not agent.breaker.reset:  # only the named files are asked about
        return view
    breaker = idle_circuit(agent, trusted=registry.config.trusted).view()
    if (why := breaker.why_blocked) is None:
        protection = protection_now(agent, registry)
        if protection.is_protected or breaker.mode is not Mode.ARMED:
            return view
        return replace(view, verdict=replace(verdict, detail=f"{verdict.detail} {protection.words}".strip()))
    status = Status.CRITICAL if verdict.status is Status.CRITICAL else Status.WARNING
    return replace(view, verdict=replace(verdict, status=status, detail=f"{verdict.detail} {why}".strip()))
