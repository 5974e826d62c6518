"""`turnwatch turn`: one whole turn from the journal."""

from pathlib import Path

import click

from collectors.model.phrases import listed
from collectors.model.text import one_line
from collectors.model.turn import Turn
from collectors.profiles.rules import Rules
from collectors.turns.logged import LoggedTurns
from collectors.turns.lookup import NoJournal, last_good_turn, numbered_turn, search_turns
from turnwatch.batch import BatchReader
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say, warn
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.report import as_json as forms
from turnwatch.report.recall import match_line, turn_lines

_Found = list[tuple[str, Turn]]  # each with its agent's name


@click.command()
@click.argument("arguments", nargs=-1, metavar="[N] [PATH]...")
@click.option("--last-good", is_flag=True, help="The turn before the latest failure.")
@click.option("--search", metavar="TEXT", help="List the turns that hold this text.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, help="How many to list: the latest 20.")
@click.option("--full", is_flag=True, help="Do not shorten long reasoning, arguments and results.")
@options.only_agent
@options.as_json
@options.config
def turn(
    arguments: tuple[str, ...],
    last_good: bool,
    search: str | None,
    limit: int,
    full: bool,
    only: str | None,
    as_json: bool,
    config_file: Path | None,
) -> None:
    """One whole turn from the journal: attempts, text, reasoning, tool calls and results."""
    if last_good and search is not None:
        raise UserError("Choose one of --last-good and --search.")
    if search is not None and not search.strip():
        raise UserError("--search needs some text to look for.")
    number = None if last_good or search else _number(arguments)
    registry = options.registry_of(arguments if number is None else arguments[1:], config_file)
    with batch_reader(registry) as reader:
        agents = reader.agents(only)
        if not agents:
            raise UserError(f"No agent was found. Looked in: {'; '.join(registry.looked_in())}. Name a PATH.")
        if search:
            _show_matches(_search(agents, search, limit, registry.config.rules), search, as_json=as_json)
            return
        name, found = _the_one(reader, agents, number, registry.config.rules)
    if as_json:
        say(forms.dumps({"schema": forms.SCHEMA, **forms.turn_json(name, found)}, indent=2))
    else:
        say("\n".join(turn_lines(name, found, full=full)))


def _number(arguments: tuple[str, ...]) -> int:
    if not arguments or not (arguments[0].isdecimal() and len(arguments[0]) < 19):
        raise UserError("Say which turn: `turnwatch turn 84`, --last-good, or --search TEXT.")
    return int(arguments[0])


def _the_one(
    reader: BatchReader, agents: list[AgentConfig], number: int | None, rules: Rules
) -> tuple[str, Turn]:
    """With no number, the last good one."""
    found: _Found = []
    troubles: dict[str, str] = {}
    for agent in agents:
        try:
            one = _from_journal(reader, agent, number, rules)
        except NoJournal as trouble:
            one, troubles[agent.spec.name] = None, str(trouble)
        if one is None:
            logged = _logged(reader, agent, number)
            one = logged.last_good() if number is None else logged.numbered()
        found += [(agent.spec.name, one)] if one else []
    names, what = [name for name, _ in found], "a last good turn" if number is None else f"a turn {number}"
    if len(found) > 1:
        raise UserError(f"{listed([*map(one_line, names)])} each have {what}. Choose one with --agent NAME.")
    if not found:
        missing = (
            "No good turn is on record before the latest failure"
            if number is None
            else f"There is no turn {number}"
        )
        raise UserError(" ".join([f"{missing}. `turnwatch events` lists what there is.", *troubles.values()]))
    if names[0] in troubles:
        warn(troubles[names[0]])
    return found[0]


def _from_journal(reader: BatchReader, agent: AgentConfig, number: int | None, rules: Rules) -> Turn | None:
    if number is not None:
        return numbered_turn(agent.spec, number, rules)
    return last_good_turn(agent.spec, lambda: _logged(reader, agent, None), rules)


def _logged(reader: BatchReader, agent: AgentConfig, number: int | None) -> LoggedTurns:
    logged = LoggedTurns(number)
    reader.read(agent, logged.extend)
    return logged


def _search(agents: list[AgentConfig], text: str, limit: int, rules: Rules) -> _Found:
    found: _Found = []
    troubles = []
    for agent in agents:
        try:
            found += [(agent.spec.name, one) for one in search_turns(agent.spec, text, limit, rules)]
        except NoJournal as trouble:
            troubles.append(str(trouble))
    if len(troubles) == len(agents):
        raise UserError(" ".join(troubles))
    for words in troubles:
        warn(words)
    return found


def _show_matches(found: _Found, text: str, *, as_json: bool) -> None:
    if as_json:
        say(
            forms.dumps({"schema": forms.SCHEMA, "turns": [forms.turn_json(*one) for one in found]}, indent=2)
        )
        return
    for name, one in found:
        say(match_line(name, one, text))
    if not found:
        say(f"No turn holds “{one_line(text)}”.")
    elif any(one.by_place for _, one in found):
        warn("The journal has no turn numbers, so its turns are numbered by their place.")
