"""`turnwatch report` and `turnwatch events`."""

import heapq
import json
import sys
import time
from collections.abc import Sequence
from functools import partial
from math import inf
from pathlib import Path

import click
from msgspec import structs

from breaker.alerts.sent import sent_about, waiting_about
from breaker.settings import Mode
from collectors.handover.reset_impact import reset_impact_of
from collectors.harnesses.registry import new_state
from collectors.health.state import RuntimeInfo
from collectors.model.events import Event, Kind
from collectors.model.phrases import counted, sentence
from turnwatch.batch import (
    BatchReader,
    BatchResult,
    idle_circuit,
    protection_now,
    source_warnings,
    worth_showing,
)
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say, warn
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.moments import FORMS
from turnwatch.registry import AgentRegistry
from turnwatch.report import as_json as forms
from turnwatch.report.account import Account
from turnwatch.report.digest import Digest, Span
from turnwatch.report.page import MarkdownPage, TerminalPage
from turnwatch.report.prose import event_line, write_agent
from turnwatch.report.spans import span_of, span_text
from turnwatch.report.summary import write_summary

since_option = click.option("--since", metavar="TIME", help=f"From this time on: {FORMS}.")
until_option = click.option("--until", metavar="TIME", help="Up to this time.")


@click.command()
@options.paths
@options.as_json
@click.option("--markdown", is_flag=True, help="Print Markdown, to paste into a bug report.")
@since_option
@until_option
@click.option("--full", is_flag=True, help="With --since, the whole account instead of a summary.")
@options.only_agent
@options.config
def report(
    paths: tuple[str, ...],
    as_json: bool,
    markdown: bool,
    since: str | None,
    until: str | None,
    full: bool,
    only: str | None,
    config_file: Path | None,
) -> None:
    """What happened: incidents, resets, and calls by kind. With --since, a screen for each agent."""
    if as_json and markdown:
        raise UserError("Choose one of --json and --markdown.")
    registry = options.registry_of(paths, config_file)
    with batch_reader(registry) as reader:
        agents = reader.agents(only)
        span = span_of(since, until, time.time(), partial(_recorded, reader, agents, registry))
        read = [_account(reader, agent, span) for agent in agents]
    results = [result for result, _ in read]
    for warning in source_warnings(results, registry):
        warn(warning)
    shown = {result.view.name for result in worth_showing(results, registry)}
    accounts = [
        _with_the_present(one, result.agent, registry) for result, one in read if one.view.name in shown
    ]
    if accounts and not any(account.digest.counts for account in accounts):
        _warn_of_empty(span)
    if as_json:
        whole = {"schema": forms.SCHEMA, "agents": [*map(forms.agent_json, accounts)]}
        # Piece by piece, because a long past has thousands of incidents.
        json.dump(whole, sys.stdout, indent=2)
        say()
    elif accounts:
        page = MarkdownPage() if markdown else TerminalPage()
        write = write_summary if since and not (full or markdown) else write_agent
        for account in accounts:
            write(page, account, time.time())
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
    registry = options.registry_of(paths, config_file)
    held: dict[str, list[tuple[float, str]]] = {}  # has every agent with an event in the span

    def take(name: str, batch: Sequence[Event]) -> None:
        for event in batch:
            if event.kind is not Kind.CONTEXT_SAMPLE and span.holds(event.time):
                line = (
                    forms.dumps(forms.event_json(name, event)) if as_json else event_line(name, event, None)
                )
                lines = held.setdefault(name, [])
                if len(agents) == 1:
                    say(line)
                else:  # several agents' lines are put in order of time
                    lines.append((event.time or -inf, line))

    with batch_reader(registry) as reader:
        agents = reader.agents(only)
        span = span_of(since, until, time.time(), partial(_recorded, reader, agents, registry))
        results = [reader.read(agent, partial(take, agent.spec.name)) for agent in agents]
    shown = [result.view.name for result in worth_showing(results, registry)]
    for _, line in heapq.merge(*(held.get(name, []) for name in shown), key=lambda timed: timed[0]):
        say(line)
    if shown and not any(name in held for name in shown):
        _warn_of_empty(span)
    for warning in source_warnings(results, registry):
        warn(warning)


def _recorded(reader: BatchReader, agents: Sequence[AgentConfig], registry: AgentRegistry) -> Span | None:
    """From the agents' first event to their last; None if no event has a time."""
    ends: dict[str, list[float]] = {}

    def take(name: str, batch: Sequence[Event]) -> None:
        if times := ends.get(name, []) + [event.time for event in batch if event.time is not None]:
            ends[name] = [min(times), max(times)]

    results = [reader.read(agent, partial(take, agent.spec.name)) for agent in agents]
    times = [moment for one in worth_showing(results, registry) for moment in ends.get(one.view.name, [])]
    return Span(min(times), max(times)) if times else None


def _warn_of_empty(span: Span) -> None:
    if not span.is_everything:
        warn(f"No event was recorded {span_text(span)}. Widen the span, or give a date.")


def _account(reader: BatchReader, agent: AgentConfig, span: Span) -> tuple[BatchResult, Account]:
    """The view is as it was at the end of the span."""
    window = agent.spec.context_window
    digest, state = Digest(span), new_state(agent.spec)

    def take(batch: Sequence[Event]) -> None:
        digest.extend(batch)
        if span.until < inf:
            state.extend([event for event in batch if (event.time or -inf) <= span.until])

    result = reader.read(agent, take, as_live=True)
    view = result.view
    if span.until < inf:
        then = state.view(agent.spec.name, RuntimeInfo(window=window), span.until)
        view = structs.replace(then, sources=view.sources)
    every = state.resets.handovers() if span.until < inf else result.monitor.handovers()
    handovers = [one for one in every if span.holds(one.reset.time)]
    return result, Account(view, digest, handovers, losses=[], reset_impact=None)


def _with_the_present(account: Account, agent: AgentConfig, registry: AgentRegistry) -> Account:
    """Named paths may be copies, of which our own log of actions knows nothing."""
    span, now = account.digest.span, time.time()
    account = structs.replace(
        account, reset_impact=reset_impact_of(agent.spec, now) if span.until >= now else None
    )
    if registry.paths:
        return account
    circuit, alerts, name = idle_circuit(agent), registry.state / "alerts", agent.spec.name
    needs = []
    if span.until >= now:
        breaker, protection = circuit.view(), protection_now(agent, registry)
        if not protection.is_protected and (breaker.mode is Mode.ARMED or breaker.why_blocked):
            needs.append(protection.words)
        if waiting := waiting_about(alerts, name):
            needs.append(
                f"{sentence(counted(waiting, 'alert'))} could not be delivered yet. Try `turnwatch alert test`."
            )
    return structs.replace(
        account,
        losses=[one for one in circuit.losses() if span.holds(one.time)],
        actions=[one for one in circuit.logged() if span.holds(one.time)],
        alerts=[one for one in sent_about(alerts, name) if span.holds(one.time)],
        needs=needs,
    )
