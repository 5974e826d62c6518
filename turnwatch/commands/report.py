"""`turnwatch report` and `turnwatch events`."""

import heapq
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

import click
from msgspec import structs

from collectors.events import Event, Kind
from collectors.handover.ledger import ResetLedger
from collectors.handover.stakes import stakes_of
from collectors.health.story import Story, Surroundings
from turnwatch.commands import options
from turnwatch.commands.output import say, surveying, warn
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.moments import FORMS, parse_moment
from turnwatch.report import as_json as forms
from turnwatch.report.account import Account
from turnwatch.report.digest import Digest, Span
from turnwatch.report.page import MarkdownPage, TerminalPage
from turnwatch.report.prose import event_line, write_agent
from turnwatch.roster import Roster
from turnwatch.survey import Survey, Surveyed, idle_circuit, source_warnings, worth_showing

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
        read = [_account(survey, agent, span) for agent in survey.agents(only)]
    results = [result for result, _ in read]
    for warning in source_warnings(results, roster):
        warn(warning)
    shown = {result.view.name for result in worth_showing(results, roster)}
    accounts = [
        _with_the_present(one, result.agent, roster) for result, one in read if one.view.name in shown
    ]
    if as_json:
        say(forms.dumps({"schema": forms.SCHEMA, "agents": [*map(forms.agent_json, accounts)]}, indent=2))
    elif accounts:
        page = MarkdownPage() if markdown else TerminalPage()
        for account in accounts:
            write_agent(page, account, time.time())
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


def _account(survey: Survey, agent: AgentConfig, span: Span) -> tuple[Surveyed, Account]:
    """The view is as it was at the end of the span."""
    window = agent.spec.context_window
    digest, story, ledger = Digest(span), Story(agent.spec), ResetLedger(window)

    def take(batch: Sequence[Event]) -> None:
        digest.extend(batch)
        if span.until < inf:
            batch = [event for event in batch if (event.time or -inf) <= span.until]
            story.extend(batch)
        ledger.extend(batch)

    result = survey.read(agent, take)
    view = result.view
    if span.until < inf:
        then = story.view(agent.spec.name, Surroundings(window=window), span.until)
        view = structs.replace(then, sources=view.sources)
    handovers = [one for one in ledger.handovers() if span.holds(one.reset.time)]
    return result, Account(view, digest, handovers, losses=[], stakes=None)


def _with_the_present(account: Account, agent: AgentConfig, roster: Roster) -> Account:
    """Named paths may be copies, of which our own log of actions knows nothing."""
    span, now = account.digest.span, time.time()
    losses = [] if roster.paths else [one for one in idle_circuit(agent).losses() if span.holds(one.time)]
    return replace(account, losses=losses, stakes=stakes_of(agent.spec, now) if span.until >= now else None)
