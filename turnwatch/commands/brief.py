"""`turnwatch brief`."""

import time
from collections import deque
from pathlib import Path

import click

from collectors.handover.reset_impact import reset_impact_of
from collectors.model.events import CALLS, PRODUCTIVE, Event, Kind
from collectors.model.turn import NoJournal, Scope, Turn
from collectors.profiles.rules import Rules
from collectors.turns.lookup import turns_in
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say
from turnwatch.config.model import AgentConfig
from turnwatch.report.brief import Briefing, brief_text
from turnwatch.report.resets import own_reset, own_resets

_TURNS = 30
# For this long after a reset, or for this many calls, the agent is taken to be waking from it.
_WAKING_S = 3600.0
_WAKING_CALLS = 20


@click.command()
@options.agent
@click.option(
    "--budget",
    type=click.IntRange(100),
    default=1500,
    metavar="TOKENS",
    help="At most about 1,500 tokens, or this many.",
)
@click.option(
    "--reset",
    "number",
    type=click.IntRange(1),
    metavar="N",
    help="After turnwatch's reset number N, not the latest.",
)
@options.config
def brief(name: str | None, budget: int, number: int | None, config_file: Path | None) -> None:
    """What an agent needs on waking, as Markdown. No model is called."""
    registry, now = options.registry_of((), config_file, or_last_good=True), time.time()
    agent = registry.meant(name)
    with batch_reader(registry) as reader:
        events = [event for event in reader.read(agent).view.proven if not event.subagent]
    own = own_reset(agent, number) if number else next(reversed(own_resets(agent)), None)
    at = max((at for at, event in enumerate(events) if event.kind is Kind.CONTEXT_RESET), default=None)
    reset, is_waking = None if at is None else events[at], number is not None
    if own is not None and (number or reset is None or reset.by_turnwatch):
        reset = Event(Kind.CONTEXT_RESET, own.reason, own.until)
    else:
        own = None
    if at is not None and reset is not None and reset.time is not None:
        is_waking |= (
            now - reset.time < _WAKING_S or sum(one.kind in CALLS for one in events[at:]) <= _WAKING_CALLS
        )
    turns, no_turns = _last_turns(
        agent, Scope(until=reset.time if reset and is_waking else None), registry.config.rules
    )
    archive, trees = own.archive if own else None, reset_impact_of(agent.spec, now).trees
    briefing = Briefing(
        agent.spec.name,
        reset,
        own.number if own else None,
        is_waking,
        archive,
        turns,
        no_turns,
        trees,
        agent.spec.notes,
    )
    say(brief_text(briefing, budget, now))


def _last_turns(agent: AgentConfig, scope: Scope, rules: Rules) -> tuple[list[Turn], str]:
    try:
        turns = turns_in(agent.spec, scope, rules)
        good = (
            one
            for one in turns
            if any(call.event.kind in PRODUCTIVE and not call.event.subagent for call in one.attempts)
        )
        last = list(deque(good, maxlen=_TURNS))
    except NoJournal:
        return [], "No journal of your turns is known, so none can be shown."
    return [one for one in last if one.session == last[-1].session], "None is on record."
