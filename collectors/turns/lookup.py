"""Find one turn in an agent's journal. Each of these reads the file, and raises NoJournal without one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from math import inf

from msgspec import structs

from collectors.harnesses.registry import harness_of
from collectors.model.events import PRODUCTIVE, Event, Evidence
from collectors.model.spec import AgentSpec
from collectors.model.turn import EVERYWHERE, NoJournal, Scope, Turn
from collectors.profiles.names import slot_of
from collectors.profiles.rules import Rules
from collectors.profiles.slots import Slot
from collectors.turns.assembly import LEARNING_RECORDS, assemble
from collectors.turns.logged import LoggedTurns, read_logged
from collectors.turns.records import JournalEntry, records_of

__all__ = [
    "NoJournal",
    "last_good_turn",
    "latest_run_of",
    "numbered_turn",
    "search_turns",
    "texts_of",
    "turn_of_event",
    "turns_in",
]

_SAME_CALL_S = 3.0
_ZONE_ERROR_S = 15 * 3600  # a log in local time can be this far from a journal in UTC


def turn_of_event(spec: AgentSpec, event: Event, rules: Rules | None = None) -> Turn | None:
    """By the evidence; else by the turn's number and the time; else by the time alone."""
    places = set(map(_pointer, event.evidence))
    best, best_distance = None, inf
    for turn in _turns(spec, rules, event.turn):
        if any(_is_same(attempt.event, event, places) for attempt in turn.attempts):
            return turn
        if (distance := _distance(turn, event)) is not None and distance <= best_distance:
            best, best_distance = turn, distance
    return best


def turns_in(
    spec: AgentSpec, scope: Scope, rules: Rules | None = None, number: int | None = None
) -> Iterator[Turn]:
    return (
        turn
        for turn in _turns(spec, rules, number)
        if not turn.attempts or scope.holds(turn.attempts[0].event)
    )


def latest_run_of(turns: Iterable[Turn], numbers: range) -> list[Turn]:
    """Those with these numbers, from the last time that the numbering passed through them."""
    run: list[Turn] = []
    for turn in (turn for turn in turns if turn.number in numbers):
        goes_on = run and run[-1].session == turn.session and run[-1].number < turn.number
        run = [*run, turn] if goes_on else [turn]
    return run


def numbered_turn(
    spec: AgentSpec, number: int, rules: Rules | None = None, scope: Scope = EVERYWHERE
) -> Turn | None:
    """The latest with this number."""
    found = deque(
        enumerate(turn for turn in turns_in(spec, scope, rules, number) if turn.number == number), maxlen=1
    )
    return structs.replace(found[0][1], namesakes=found[0][0]) if found else None


def last_good_turn(
    spec: AgentSpec, logged: Callable[[], LoggedTurns] | None = None, rules: Rules | None = None
) -> Turn | None:
    """The turn before the latest failure; with no failure, the last good one.

    `logged` gives the events, if not from the files alone. A turn that only the logs have is `from_logs`.
    """
    next(_turns(spec, rules), None)  # without a journal, say so before reading the logs
    turn = (logged() if logged else read_logged(spec, rules)).last_good()
    if turn is None:
        return None
    good = next((one.event for one in reversed(turn.attempts) if one.event.kind in PRODUCTIVE), None)
    return (good and turn_of_event(spec, good, rules)) or turn


def search_turns(
    spec: AgentSpec, text: str, limit: int, rules: Rules | None = None, scope: Scope = EVERYWHERE
) -> list[Turn]:
    """The latest `limit` turns that hold the text in any letter case, oldest first."""
    wanted = text.casefold()
    found = (
        turn
        for turn in turns_in(spec, scope, rules)
        if any(wanted in one.casefold() for one in texts_of(turn))
    )
    return list(deque(found, maxlen=limit))


def texts_of(turn: Turn) -> Iterator[str]:
    yield from filter(None, [turn.prompt])
    for attempt in turn.attempts:
        yield from filter(None, (attempt.text, attempt.reasoning, attempt.error))
        for tool in attempt.tools:
            yield from filter(None, (tool.name, tool.arguments, tool.result))


def _turns(spec: AgentSpec, rules: Rules | None, number: int | None = None) -> Iterator[Turn]:
    """With a number, other turns may be left out or incomplete."""
    if harness := harness_of(spec):
        return harness.turns(spec, rules)
    records = records_of(spec)
    return assemble(spec, records if number is None else _around(records, number), rules)


def _around(records: Iterable[JournalEntry], number: int) -> Iterator[JournalEntry]:
    """Judging a record costs far more than reading it, so skip those that name a distant turn."""
    last_two: deque[object] = deque(maxlen=2)  # the turn after it may hold its tools' results
    for count, record in enumerate(records):
        named = (value for key, value in record.fields.items() if slot_of(key) is Slot.TURN)
        stated = next(named, None)
        if isinstance(stated, int) and (not last_two or last_two[-1] != stated):
            last_two.append(stated)
        if count < LEARNING_RECORDS or not isinstance(stated, int) or number in last_two:
            yield record


def _pointer(evidence: Evidence) -> Evidence:
    return structs.replace(evidence, text="")


def _is_same(found: Event, event: Event, places: set[Evidence]) -> bool:
    """A journal that was emptied or rotated gives its places out again."""
    if places.isdisjoint(map(_pointer, found.evidence)):
        return False
    sizes, turns = (found.prompt_tokens, event.prompt_tokens), (found.turn, event.turn)
    return all(None in pair or pair[0] == pair[1] for pair in (sizes, turns))


def _distance(turn: Turn, event: Event) -> float | None:
    """None where it cannot be the event's turn."""
    times = [one.event.time for one in turn.attempts if one.event.time is not None]
    gap = min((abs(time - event.time) for time in times), default=None) if event.time is not None else None
    if event.turn is None or turn.by_place:
        return gap if gap is not None and gap <= _SAME_CALL_S else None
    if turn.number != event.turn or (turn.session and event.session and turn.session != event.session):
        return None
    return _ZONE_ERROR_S if gap is None else gap if gap <= _ZONE_ERROR_S else None
