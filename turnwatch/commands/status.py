"""`turnwatch status`."""

import time
from contextlib import suppress
from pathlib import Path

import click

from collectors.model.phrases import counted, duration, percent
from collectors.model.text import one_line
from collectors.model.views import AgentView, ContextView, Status
from turnwatch.batch import protection_now, worth_showing
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say, warn
from turnwatch.config.model import Config
from turnwatch.errors import UserError
from turnwatch.places import state_dir
from turnwatch.protect.watchers import live_watchers
from turnwatch.registry import AgentRegistry
from turnwatch.report import as_json as forms


@click.command()
@options.agent
@options.as_json
@options.config
def status(name: str | None, as_json: bool, config_file: Path | None) -> None:
    """A line for each agent: its health, its context, and whether it is protected now.

    In an agent's own folder, only that agent.
    """
    registry = _registry(config_file)
    with batch_reader(registry) as reader:
        here = [] if name else [registry.with_journal(agent) for agent in registry.here()]
        results = [reader.read(agent, as_live=True) for agent in here or reader.agents(name, also_gone=False)]
    shown = worth_showing(results, registry) or results
    answers = [(result.view, protection_now(result.agent, registry)) for result in shown]
    if not answers:
        warn(f"No agent was found. Looked in: {'; '.join(registry.looked_in())}.")
    if as_json:
        agents = [forms.health_json(view) | forms.protection_json(protection) for view, protection in answers]
        say(forms.dumps({"schema": forms.SCHEMA, "agents": agents}))
        return
    for view, protection in answers:
        say(f"{one_line(view.name)}: {_health(view)} {_context(view.context)} {protection.words}")


def _registry(config_file: Path | None) -> AgentRegistry:
    """A watcher outlives a broken edit, so the answer may still be yes."""
    try:
        return options.registry_of((), config_file)
    except UserError as error:
        if (config_file is not None and not config_file.exists()) or not live_watchers(
            state_dir(), time.time()
        ):
            raise
        warn(error.message)
    with suppress(UserError):
        return options.registry_of((), config_file, or_last_good=True)
    return AgentRegistry((), Config())


def _health(view: AgentView) -> str:
    verdict = view.verdict
    return "healthy." if verdict.status is Status.HEALTHY else f"{verdict.status}. {verdict.headline}"


def _context(context: ContextView) -> str:
    if context.tokens is None:
        return "Context unknown until the next call." if context.was_reset else "Context unknown."
    about = "about " if context.estimated else ""
    if context.share is None:
        return f"Context {about}{context.tokens:,} tokens, of an unknown window."
    share = percent(context.share) + " of an assumed window" * context.is_window_assumed
    size = f"Context {about}{context.tokens:,} / {context.window:,} tokens ({share})"
    if not context.full_in_calls:
        return f"{size}."
    calls = counted(context.full_in_calls, "call")
    return f"{size}, full in about {f'{duration(context.full_in_s)} or {calls}' if context.full_in_s else calls}."
