"""`turnwatch turn`: whole turns from the journal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from collectors.model.events import Event
from collectors.model.phrases import listed
from collectors.model.text import one_line
from collectors.model.turn import Scope, Turn
from collectors.profiles.rules import Rules
from collectors.turns.logged import LoggedTurns
from collectors.turns.lookup import (
    NoJournal,
    last_good_turn,
    latest_run_of,
    numbered_turn,
    search_turns,
    turns_in,
)
from turnwatch.batch import BatchReader
from turnwatch.commands import options
from turnwatch.commands.output import batch_reader, say, warn
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.registry import before_people
from turnwatch.report import as_json as forms
from turnwatch.report.recall import match_line, turn_lines
from turnwatch.report.resets import own_reset

_NUMBERS = re.compile(r"([0-9]{1,18})(?:(?:-|\.\.|:)([0-9]{1,18}))?")
_LONGEST_RANGE = 1000


@click.command()
@click.argument("arguments", nargs=-1, metavar="[N | N-M] [PATH]...")
@click.option("--last-good", is_flag=True, help="The turn before the latest failure.")
@click.option("--search", metavar="TEXT", help="List the turns that hold this text.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, help="How many to list: the latest 20.")
@click.option("--session", metavar="ID", help="Look only in this session. The start of its id will do.")
@click.option(
    "--reset", type=click.IntRange(1), metavar="N", help="Look only before turnwatch's reset number N."
)
@click.option("--full", is_flag=True, help="Do not shorten long reasoning, arguments and results.")
@options.only_agent
@options.as_json
@options.config
def turn(
    arguments: tuple[str, ...],
    last_good: bool,
    search: str | None,
    limit: int,
    session: str | None,
    reset: int | None,
    full: bool,
    only: str | None,
    as_json: bool,
    config_file: Path | None,
) -> None:
    """Whole turns from the journal: attempts, text, reasoning, tool calls and results."""
    if last_good and search is not None:
        raise UserError("Choose one of --last-good and --search.")
    if search is not None and not search.strip():
        raise UserError("--search needs some text to look for.")
    numbers = None if last_good or search else _numbers(arguments)
    registry = options.registry_of(arguments if numbers is None else arguments[1:], config_file)
    with batch_reader(registry) as reader:
        here = [] if only or registry.paths else before_people(registry.here())
        agents = (
            [registry.meant(only)] if reset else [*map(registry.with_journal, here)] or reader.agents(only)
        )
        if not agents:
            raise UserError(f"No agent was found. Looked in: {'; '.join(registry.looked_in())}. Name a PATH.")
        scope = Scope(session, own_reset(agents[0], reset).until if reset else None)
        lookup = _Lookup(reader, registry.config.rules, scope)
        if search:
            _show_matches(lookup.search(agents, search, limit), search, as_json=as_json)
            return
        name, found = lookup.of_one_agent(agents, numbers)
    if not as_json:
        say("\n\n".join("\n".join(turn_lines(name, one, full=full)) for one in found))
    elif numbers is None or arguments[0].isdecimal():
        say(forms.dumps({"schema": forms.SCHEMA, **forms.turn_json(name, found[0])}, indent=2))
    else:
        say(
            forms.dumps(
                {"schema": forms.SCHEMA, "turns": [forms.turn_json(name, one) for one in found]}, indent=2
            )
        )


def _numbers(arguments: tuple[str, ...]) -> range:
    if not arguments or (found := _NUMBERS.fullmatch(arguments[0])) is None:
        raise UserError(
            "Say which turn: `turnwatch turn 84`, a range such as 80-84, --last-good, or --search TEXT."
        )
    numbers = range(int(found[1]), int(found[2] or found[1]) + 1)
    if not 0 < len(numbers) <= _LONGEST_RANGE:
        raise UserError(f"A range goes upwards and holds {_LONGEST_RANGE:,} turns at most, as in 80-84.")
    return numbers


@dataclass(frozen=True)
class _Lookup:
    reader: BatchReader
    rules: Rules
    scope: Scope

    def of_one_agent(self, agents: list[AgentConfig], numbers: range | None) -> tuple[str, list[Turn]]:
        """With no numbers, the last good one."""
        found: dict[str, list[Turn]] = {}
        troubles: dict[str, str] = {}
        for agent in agents:
            try:
                turns = self._from_journal(agent, numbers)
            except NoJournal as trouble:
                turns, troubles[agent.spec.name] = [], str(trouble)
            if turns := turns or self._from_logs(agent, numbers):
                found[agent.spec.name] = turns
        which = numbers and (
            f"turn {numbers[0]}" if len(numbers) == 1 else f"turn from {numbers[0]} to {numbers[-1]}"
        )
        if len(found) > 1:
            names = listed([*map(one_line, found)])
            raise UserError(f"{names} each have a {which or 'last good turn'}. Choose one with --agent NAME.")
        if not found:
            missing = (
                f"There is no {which}" if which else "No good turn is on record before the latest failure"
            )
            where = f" in a session {one_line(self.scope.session)}" if self.scope.session else ""
            raise UserError(
                " ".join([f"{missing}{where}. `turnwatch events` lists what there is.", *troubles.values()])
            )
        name, turns = found.popitem()
        if name in troubles:
            warn(troubles[name])
        return name, turns

    def search(self, agents: list[AgentConfig], text: str, limit: int) -> list[tuple[str, Turn]]:
        found, troubles = [], []
        for agent in agents:
            try:
                found += [
                    (agent.spec.name, one)
                    for one in search_turns(agent.spec, text, limit, self.rules, self.scope)
                ]
            except NoJournal as trouble:
                troubles.append(str(trouble))
        if len(troubles) == len(agents):
            raise UserError(" ".join(troubles))
        for words in troubles:
            warn(words)
        return found

    def _from_journal(self, agent: AgentConfig, numbers: range | None) -> list[Turn]:
        if numbers is None:
            one = last_good_turn(agent.spec, lambda: self._logged(agent, [None])[0], self.rules)
        elif len(numbers) == 1:
            one = numbered_turn(agent.spec, numbers[0], self.rules, self.scope)
        else:
            return latest_run_of(turns_in(agent.spec, self.scope, self.rules), numbers)
        return [one] if one else []

    def _from_logs(self, agent: AgentConfig, numbers: range | None) -> list[Turn]:
        logged = self._logged(agent, numbers or [None])
        return list(filter(None, (one.numbered() if numbers else one.last_good() for one in logged)))

    def _logged(self, agent: AgentConfig, numbers: Sequence[int | None]) -> list[LoggedTurns]:
        followers = [LoggedTurns(number) for number in numbers]

        def take(events: Sequence[Event]) -> None:
            events = list(filter(self.scope.holds, events))
            for follower in followers:
                follower.extend(events)

        self.reader.read(agent, take)
        return followers


def _show_matches(found: list[tuple[str, Turn]], text: str, *, as_json: bool) -> None:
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
