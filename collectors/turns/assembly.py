"""Put a journal's records together into turns, holding only the few that may still grow."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from zoneinfo import ZoneInfo

from msgspec import structs

from collectors.correlate.classify import classify, to_event
from collectors.model.events import PRODUCTIVE
from collectors.model.observation import Draft, joined
from collectors.model.profile import Role
from collectors.model.spec import AgentSpec
from collectors.model.text import excerpt
from collectors.model.turn import MAX_ATTEMPTS, Attempt, ToolUse, Turn
from collectors.parse.timestamps import Clock, Zone
from collectors.profiles.content import Content, ToolResult, content_of
from collectors.profiles.entries import Voter
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.profile import Instance, Profile
from collectors.profiles.record import Record
from collectors.profiles.redaction import summary_of
from collectors.profiles.rules import Rules, built_in_rules
from collectors.profiles.votes import Sign
from collectors.sources.journal.outcome import NEVER_ENDED, shows_nothing
from collectors.turns.records import JournalEntry

_OPEN_TURNS = 8  # sessions that run side by side take turns in one journal
_NO_CALL = (Role.PART, Role.SIZE, Role.REQUEST, Role.OTHER_SERVICE)
LEARNING_RECORDS = 50  # from which to learn which columns are ever filled


@dataclass(slots=True)
class _Call:
    observation: Draft
    content: Content
    is_judged: bool  # False while only its words are on record
    results: dict[int, str] = field(default_factory=dict)  # by the place of the tool call

    def answer(self, result: ToolResult, *, by_id: bool) -> bool:
        for place, call in enumerate(self.content.calls):
            fits = call.id == result.id is not None if by_id else result.name in (None, call.name)
            if fits and place not in self.results:
                self.results[place] = result.text
                return True
        return False

    def attempt(self) -> Attempt:
        content, observation = self.content, self.observation
        tools = (
            ToolUse(call.name, call.arguments, self.results.get(place))
            for place, call in enumerate(content.calls)
        )
        return Attempt(
            to_event(observation, classify(observation), observation.time),
            text=_paragraphs(content.texts) if content.texts else None,
            reasoning=_paragraphs(content.thoughts) or None,
            tools=tuple(tools),
            error=_paragraphs(content.errors) or None,
        )


@dataclass(slots=True)
class _OpenTurn:
    place: int
    session: str | None
    number: int | None = None
    prompt: str | None = None
    calls: deque[_Call] = field(default_factory=lambda: deque(maxlen=MAX_ATTEMPTS))
    count: int = 0

    def is_over(self, call: Draft, content: Content, *, is_call: bool) -> bool:
        """Whether this record begins another turn."""
        if call.turn is not None and self.number is not None:
            return call.turn != self.number
        if not self.calls:
            return False
        if call.turn is not None or (content.prompts and not content.results and not self._is_retry(content)):
            return True
        last = self.calls[-1]
        if self.number is not None or not (is_call and last.is_judged):
            return False
        # Without prompts to go by, each call is a turn.
        return self.prompt is None or (classify(last.observation) in PRODUCTIVE and not last.content.calls)

    def _is_retry(self, content: Content) -> bool:
        is_same = _paragraphs(content.prompts) == self.prompt
        return is_same and content.sort != "prompt" and classify(self.calls[-1].observation) not in PRODUCTIVE

    def add(self, call: Draft, content: Content, *, is_call: bool) -> None:
        self.number = self.number if call.turn is None else call.turn
        self.prompt = self.prompt or _paragraphs(content.prompts) or None
        last = self.calls[-1] if self.calls else None
        if last is not None and _is_part_of(last, call, content, is_call=is_call):
            last.observation = (
                joined(call, last.observation) if is_call else joined(last.observation, call)
            ).draft()
            last.is_judged = last.is_judged or is_call
            last.content.extend(content)
        elif is_call or content.model_spoke:
            self.calls.append(_Call(call, content, is_call))
            self.count += 1

    def answer(self, result: ToolResult, *, by_id: bool) -> bool:
        return any(call.answer(result, by_id=by_id) for call in reversed(self.calls))

    def turn(self) -> Turn:
        return Turn(
            self.place if self.number is None else self.number,
            tuple(call.attempt() for call in self.calls),
            self.prompt,
            self.session,
            by_place=self.number is None,
            left_out=self.count - len(self.calls),
        )


def _is_part_of(last: _Call, call: Draft, content: Content, *, is_call: bool) -> bool:
    """Some journals spread one call over several records: its words, its tools, its ending."""
    if call.call_id is not None and call.call_id == last.observation.call_id:
        return True
    if not last.is_judged and not last.results:
        return is_call or content.model_spoke
    only_tools = bool(content.calls) and not any(content.texts)
    return not is_call and content.model_spoke and (only_tools or not last.content.model_spoke)


class _Reader:
    """Judges each record as the sources do."""

    def __init__(self, spec: AgentSpec, rules: Rules) -> None:
        self._voter, self._profile = Voter(rules, spec.profile), Profile(is_journal=True)
        self._zone = Zone(ZoneInfo(spec.timezone) if spec.timezone else None)
        self._clock, self._had_finish = Clock(near=time.time()), False

    def learn(self, records: list[JournalEntry]) -> None:
        self._profile.learn(map(self._instance_of, records), are_new=False)

    def _instance_of(self, record: JournalEntry) -> Instance:
        vote = self._voter.vote(Record("", record.fields, record.place.table or "", in_journal=True))
        return Instance(vote, before_any_finish=record.place.table is not None and not self._had_finish)

    def read(self, record: JournalEntry, content: Content) -> tuple[Draft, bool]:
        """What it shows, and whether that is a call, or a reset or the like, in its own right."""
        fields, place = record.fields, record.place
        instance, known = self._instance_of(record), ExtractedFields(fields)
        vote, call, is_call = instance.vote, Draft(turn=known.call.turn, session=known.call.session), False
        is_the_models = content.sort in (None, "reply") or vote.facts.finish or vote.facts.prompt
        if is_the_models and (vote.in_flight or (record.is_unfilled and shows_nothing(vote.facts))):
            # A line that announces a call is followed by another; a row is updated in place.
            is_call = place.table is not None and ("status" in fields or not vote.in_flight)
            call.reason = NEVER_ENDED if is_call else None
        elif is_the_models:
            self._profile.learn([instance])
            if (piece := self._profile.extract(instance)) is not None and piece.role is not Role.QUOTATION:
                call, is_call = (
                    piece.observation.draft(),
                    piece.role not in _NO_CALL and vote.sign is not Sign.HEARTBEAT,
                )
            self._had_finish = self._had_finish or call.finish is not None
        if (stamp := vote.stamp or next(iter(known.stamps.values()), None)) is not None:
            call.set_time(self._clock.read_in_row(stamp, fields.values() if place.table else (), self._zone))
        call.evidence = (structs.replace(place, text=excerpt(summary_of(fields))),)
        return call, is_call


def assemble(spec: AgentSpec, records: Iterable[JournalEntry], rules: Rules | None = None) -> Iterator[Turn]:
    """In the order in which they began."""
    reader, places = _Reader(spec, rules or built_in_rules()), 0
    open_turns: deque[_OpenTurn] = deque()
    rest = iter(records)
    first = list(islice(rest, LEARNING_RECORDS))
    reader.learn(first)
    for record in chain(first, rest):
        content = content_of(record.fields)
        call, is_call = reader.read(record, content)
        for fields in record.tools:
            beside = content_of(fields, "tool")
            named = {one.name for one in content.calls if one.arguments}
            content.calls = [one for one in content.calls if one.arguments or one.id]
            content.calls += [one for one in beside.calls if one.id is not None or one.name not in named]
            content.results += beside.results
        own = [open_turn for open_turn in reversed(open_turns) if call.session in (None, open_turn.session)]
        has_content = bool(content.prompts or content.model_spoke or (is_call and call.is_call))
        if has_content and (not own or own[0].is_over(call, content, is_call=is_call)):
            places += 1
            own.insert(0, _OpenTurn(places, call.session))
            open_turns.append(own[0])
        if own:
            own[0].add(call, content, is_call=is_call)
            _hand_out(content.results, own[:2])
        if len(open_turns) > _OPEN_TURNS:
            yield open_turns.popleft().turn()
    yield from (open_turn.turn() for open_turn in open_turns)


def _hand_out(results: list[ToolResult], open_turns: list[_OpenTurn]) -> None:
    """A result often stands in the turn after its call's."""
    for result in results:
        for by_id, open_turn in ((by_id, open_turn) for by_id in (True, False) for open_turn in open_turns):
            if open_turn.answer(result, by_id=by_id):
                break


def _paragraphs(texts: list[str]) -> str:
    """Some layouts hold the same words twice."""
    return "\n\n".join(dict.fromkeys(filter(None, texts)))
