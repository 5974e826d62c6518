"""`turnwatch report` and `turnwatch events`."""

import heapq
import time
from collections.abc import Sequence
from functools import partial
from math import inf
from pathlib import Path

import click
from msgspec import structs

from collectors.events import Event, Kind
from collectors.health.story import Story, Surroundings
from collectors.snapshot import AgentView
from turnwatch.commands import options
from turnwatch.commands.output import say, surveying, warn
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.moments import FORMS, parse_moment
from turnwatch.report import as_json as forms
from turnwatch.report.digest import Digest, Span
from turnwatch.report.page import MarkdownPage, TerminalPage
from turnwatch.report.prose import event_line, write_agent
from turnwatch.survey import Survey, Surveyed, source_warnings, worth_showing

since_option = click.option("--since", metavar="TIME", help=f"From this time on: {FORMS}.")
until_option = click.option("--until", metavar="TIME", help="Up to this time.")


@click.command()
@options.paths
@options.as_json
@click.option("--markdown", is_flag=True, help="Print Markdown, to paste into a bug report.")
@since_option
@until_option
@options.only_agent
@options.config
def report(
    paths: tuple[str, ...],
    as_json: bool,
    markdown: bool,
    since: str | None,
    until: str | None,
    only: str | None,
    config_file: Path | None,
) -> None:
    """What happened: incidents, resets, and calls by kind."""
    if as_json and markdown:
        raise UserError("Choose one of --json and --markdown.")
    span, roster = _span(since, until), options.roster_of(paths, config_file)
    with surveying(roster) as survey:
        read = [_digest(survey, agent, span) for agent in survey.agents(only)]
    results = [result for result, _, _ in read]
    for warning in source_warnings(results, roster):
        warn(warning)
    shown = {result.view.name for result in worth_showing(results, roster)}
    agents = [(view, digest) for _, view, digest in read if view.name in shown]
    if as_json:
        say(
            forms.dumps(
                {"schema": forms.SCHEMA, "agents": [forms.agent_json(*one) for one in agents]}, indent=2
            )
        )
    elif agents:
        page = MarkdownPage() if markdown else TerminalPage()
        for view, digest in agents:
            write_agent(page, view, digest, time.time())
        click.echo("\n".join(page.lines))


@click.command()
@options.paths
@options.as_json
@since_option
@until_option
@options.only_agent
@options.config
def events(
    paths: tuple[str, ...],
    as_json: bool,
    since: str | None,
    until: str | None,
    only: str | None,
    config_file: Path | None,
) -> None:
    """Every call, reset, compaction and exit, one to a line."""
    span, roster = _span(since, until), options.roster_of(paths, config_file)
    held: dict[str, list[tuple[float, str]]] = {}

    def take(name: str, batch: Sequence[Event]) -> None:
        for event in batch:
            if event.kind is not Kind.READING and span.holds(event.time):
                line = (
                    forms.dumps(forms.event_json(name, event)) if as_json else event_line(name, event, None)
                )
                if len(agents) == 1:
                    say(line)
                else:  # several agents' lines are put in order of time
                    held.setdefault(name, []).append((event.time or -inf, line))

    with surveying(roster) as survey:
        agents = survey.agents(only)
        results = [survey.read(agent, partial(take, agent.spec.name)) for agent in agents]
    shown = [held.get(result.view.name, []) for result in worth_showing(results, roster)]
    for _, line in heapq.merge(*shown, key=lambda timed: timed[0]):
        say(line)
    for warning in source_warnings(results, roster):
        warn(warning)


def _span(since: str | None, until: str | None) -> Span:
    now = time.time()
    try:
        end = parse_moment(until, now, to_its_end=True) if until else inf
        # In `--since 23:00 --until 06:00`, the start is the one before that end.
        span = Span(parse_moment(since, min(now, end) if ":" in since else now) if since else -inf, end)
    except ValueError as error:
        raise UserError(str(error)) from None
    if span.since > span.until:
        raise UserError("--since is later than --until. Swap them.")
    return span


def _digest(survey: Survey, agent: AgentConfig, span: Span) -> tuple[Surveyed, AgentView, Digest]:
    """The view is as it was at the end of the span."""
    digest, story = Digest(span), Story()

    def take(batch: Sequence[Event]) -> None:
        digest.extend(batch)
        if span.until < inf:
            story.extend([event for event in batch if (event.time or -inf) <= span.until])

    result = survey.read(agent, take)
    if span.until == inf:
        return result, result.view, digest
    then = story.view(agent.spec.name, Surroundings(window=agent.spec.context_window), span.until)
    return result, structs.replace(then, sources=result.view.sources), digest
