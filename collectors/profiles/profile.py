"""One source's profile: what each of its templates means, and so what each record shows."""

import copy
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, structs

from collectors.model.events import Kind, Proof
from collectors.model.observation import Draft, Observation, is_surely_productive
from collectors.model.profile import Joins, ProfileEntry, Role
from collectors.profiles.doubt import names_the_conversation
from collectors.profiles.infer import Mapping, infer
from collectors.profiles.stats import COUNTED, OUTPUT, PROMPT, SourceStats, TemplateStats
from collectors.profiles.votes import Sign, Vote

_MAX_TEMPLATES = 300
_LONG_TEXT = 40
_OF_ANY_PROGRAM = (Kind.CONTEXT_SAMPLE, Kind.PROCESS_EXIT)
_NO_PIECE = frozenset({Role.NOISE, Role.QUOTATION, Role.TOTAL})


SERIES_STEP = 100  # from one position to the next within a series: too far for one record to go on another


class Series(Struct):
    """Whole calls that one statement wrote one after another. They were looked up, and come with their facts."""

    votes: list[Vote]  # of their layouts
    calls: list[Observation]

    def distinct_votes(self) -> Iterable[Vote]:
        return dict(zip(map(id, self.votes), self.votes, strict=True)).values()


class Instance(Struct):
    """A record that has been voted on. Its source has given `vote.facts` a serial, a time and evidence."""

    vote: Vote
    position: int = 0  # records that lie close together have positions that do
    traceback: int | None = None
    heading: int = 0  # stands for the template of the line that printed that traceback
    after_failure: bool = False
    before_any_finish: bool = False  # in a table, whose column for it may have been added since
    totals_before: tuple[int | None, int | None] = (None, None)
    series: Series | None = None  # the calls that follow it

    @property
    def last_position(self) -> int:
        return self.position + SERIES_STEP * len(self.series.calls) if self.series else self.position

    def followers(self) -> Iterator["Instance"]:
        """The calls of its series, each as an instance of its own."""
        if (series := self.series) is None:
            return
        for at in range(len(series.calls)):
            vote = structs.replace(series.votes[at], facts=series.calls[at].draft())
            before = series.calls[at - 1] if at else self.vote.facts
            position = self.position + SERIES_STEP * (at + 1)
            yield Instance(vote, position, totals_before=(before.prompt, before.output))


class Piece(Struct, frozen=True):
    """What one record adds to the calls around it."""

    observation: Observation
    role: Role
    template: int = 0
    position: int = 0
    joins: Joins = Joins.PREVIOUS
    traceback: int | None = None
    needs_request: bool = False
    expects_ending: bool = False  # its source logs how calls end
    may_follow_failure: bool = False  # an apology, or no ending and the very counts of the last time
    gives_only_prompt_size: bool = False


class Placed(NamedTuple):
    """A template as `doctor` shows it."""

    template: str
    count: int  # type: ignore[assignment]
    example: str
    mapping: Mapping
    entry: ProfileEntry | None
    stats: TemplateStats


class _Known(Struct):
    """What is kept of a template only in memory, because it holds text."""

    first: Vote
    mapping: Mapping | None = None


class Profile:
    def __init__(self, stats: SourceStats | None = None, *, is_journal: bool = False) -> None:
        self.stats = stats or SourceStats()
        self._is_journal = is_journal
        self._known: dict[int, _Known] = {}

    def learn(self, instances: Iterable[Instance], *, are_new: bool = True) -> bool:
        """True if records that were extracted before would now come out differently."""
        source = self.stats
        before = source.filled, source.worded
        for instance in instances:
            vote = instance.vote
            stats = self._stats_of(vote)
            source.note_facts(vote, stats)
            if are_new:
                source.count(vote, stats, instance.position)
            if vote.role is Role.CALL and stats.last_at == instance.position:
                prompt, output = (stats.slots.get(name) for name in (PROMPT, OUTPUT))
                instance.totals_before = (
                    prompt.previous if prompt else None,
                    output.previous if output else None,
                )
            if (series := instance.series) is not None:
                for other in series.distinct_votes():
                    source.note_facts(other, stats)
                source.count_series(
                    series.calls, stats, range(instance.position, instance.last_position + 1, SERIES_STEP)[1:]
                )
        return self._infer_again() or before != (source.filled, source.worded)

    def learn_from_drop(self, instances: Iterable[Instance]) -> None:
        """These came between a prompt and a far smaller one."""
        for instance in instances:
            stats = self._stats_of(instance.vote)
            stats.count += instance.vote.role is Role.NOISE  # any other has been counted
            stats.before_drop += 1
            stats.after_failure += instance.after_failure
            stats.names_conversation = names_the_conversation(instance.vote.words)
        self._infer_again()

    def _infer_again(self) -> bool:
        has_changed = False
        for key, known in self._known.items():
            if known.mapping is not None and known.mapping != (mapping := self._infer(key, known)):
                known.mapping, has_changed = mapping, True
        return has_changed

    def extract(self, instance: Instance) -> Piece | None:
        vote, call = instance.vote, copy.copy(instance.vote.facts)
        mapping, sizes = self._mapping_of(vote), (call.prompt, call.output)
        role = Role.CALL if call.on_wire else self._apply(mapping, instance, call)
        if role in _NO_PIECE and call.last_error is not None:
            role, call = Role.SIZE, _only_its_place(call, Kind.CONTEXT_SAMPLE)
        if vote.is_told:
            call.reported_kind = Kind.CONTEXT_SAMPLE
            return Piece(call.frozen(), role, 0, instance.position)
        if role in _NO_PIECE:
            return None
        call.needs_model = not vote.names_model and call.reported_kind not in _OF_ANY_PROGRAM
        if self._is_journal and call.proof is Proof.LOGGED:
            call.proof = Proof.OBSERVED
        return Piece(
            call.frozen(),
            role,
            instance.heading or _key_of(vote.template),
            instance.position,
            vote.entry.joins if vote.entry else Joins.PREVIOUS,
            instance.traceback,
            vote.needs_request,
            bool(self.stats.filled),
            vote.is_apology or (bool(sizes[0]) and not call.has_ending and instance.totals_before == sizes),
            vote.gives_only_prompt_size,
        )

    def extract_series(self, series: Series) -> tuple[list[Piece], list[Observation]] | None:
        """A piece for each of its layouts, and its calls. None if they have to be extracted one by one."""
        mapping, pieces, changes = self._mapping_of(series.votes[0]), [], {}
        if mapping.is_running_total or mapping.cache_is_beside:
            return None
        for vote in series.distinct_votes():
            if (piece := self.extract(Instance(vote))) is None or piece.role is not Role.CALL:
                return None
            pieces.append(piece)
            if (after := structs.astuple(piece.observation)) != (before := structs.astuple(vote.facts)):
                pairs = zip(Draft.__struct_fields__, before, after, strict=True)
                changes[id(vote)] = {name: new for name, old, new in pairs if new != old}
        if not changes:
            return pieces, series.calls
        both = zip(series.votes, series.calls, strict=True)
        return pieces, [structs.replace(call, **changes.get(id(vote), {})) for vote, call in both]

    def placed(self) -> Iterator[Placed]:
        for key, known in self._known.items():
            first, stats = known.first, self.stats.templates[key]
            example = first.facts.evidence[0].text if first.facts.evidence else ""
            yield Placed(first.template, stats.count, example, self._mapping_of(first), first.entry, stats)

    def _stats_of(self, vote: Vote) -> TemplateStats:
        templates, key = self.stats.templates, _key_of(vote.template)
        if key not in templates:
            if len(templates) >= _MAX_TEMPLATES:
                for rare in sorted(templates, key=lambda one: templates[one].count)[: _MAX_TEMPLATES // 2]:
                    del templates[rare]
                    self._known.pop(rare, None)
            templates[key] = TemplateStats()
        if key not in self._known or (
            self._known[key].first.role is Role.NOISE and vote.role is not Role.NOISE
        ):
            self._known[key] = _Known(vote, self._known[key].mapping if key in self._known else None)
        return templates[key]

    def _mapping_of(self, vote: Vote) -> Mapping:
        key = _key_of(vote.template)
        if (known := self._known.get(key)) is None:  # so rare that it has been forgotten
            return Mapping(vote.role)
        known.mapping = known.mapping or self._infer(key, known)
        return known.mapping

    def _infer(self, key: int, known: _Known) -> Mapping:
        first = known.first
        mapping = infer(
            self.stats.templates[key], Sign.REPLY if first.role is not Role.REPLY else first.sign, self.stats
        )
        if (entry := first.entry) is None or (entry.role is Role.REPLY and mapping.role is not Role.NOISE):
            return mapping
        if entry.role is Role.REPLY or (
            entry.role is Role.CALL and mapping.role is Role.CALL and not entry.totals
        ):
            return mapping
        return Mapping(entry.role, is_running_total=entry.totals)

    def _apply(self, mapping: Mapping, instance: Instance, call: Draft) -> Role:
        """Correct `call` by what is known of its template, and give its role."""
        vote = instance.vote
        role = vote.role
        if mapping.role is Role.RESET and mapping.is_proven:
            call.reported_kind, call.proof, call.gauge = Kind.CONTEXT_RESET, Proof.LOGGED, None
            return Role.RESET
        if role is Role.REPLY and mapping.role in (Role.PART, Role.NOISE):
            return mapping.role
        if mapping.always_has_finish and self._lacks_its_finish(vote):
            call.finish_absent, call.reported_kind, call.prompt = True, None, call.prompt or call.gauge
            role = Role.CALL
        if role in (Role.CALL, Role.PART):
            self._correct(call, instance, mapping)
        return _with_sizes(call, instance, mapping) if role is Role.CALL else role

    def _lacks_its_finish(self, vote: Vote) -> bool:
        """JSON.stringify leaves out what is undefined, and a field that we know by its values may be null."""
        call = vote.facts
        if call.has_ending or call.reported_kind not in (None, Kind.CONTEXT_SAMPLE) or vote.in_flight:
            return False
        is_blank = call.text == 0 or any(vote.texts.get(name) == 0 for name in self.stats.worded)
        return vote.role not in (Role.QUOTATION, Role.TOTAL) and bool(
            call.prompt or call.gauge or call.call_id or call.thought or is_blank
        )

    def _correct(self, call: Draft, instance: Instance, mapping: Mapping) -> None:
        """Tell what is recorded as absent from what this source never records."""
        filled, texts = self.stats.filled, instance.vote.texts
        is_never_given = "finish" not in filled and (self._is_journal or is_surely_productive(call))
        has_reply = bool(call.text or call.tools)
        if is_never_given or (has_reply and (instance.before_any_finish or mapping.never_cut)):
            call.finish_absent = False
        for name in COUNTED if self._is_journal and instance.vote.entry is None else ():
            if name not in filled:  # a `DEFAULT 0` column that nothing fills
                setattr(call, name, None)
        if instance.vote.has_zero_counts and "output" not in filled:
            call.output = None  # its provider gives no counts, and the zeros are the harness's defaults
        # Whatever a harness calls the answer, it is the last of its texts.
        lengths = [length for name, length in texts.items() if name in self.stats.worded]
        if call.text is None and lengths and lengths[-1] == 0:
            call.text = 0
            call.thought = call.thought or max(lengths) > _LONG_TEXT or None


def _with_sizes(call: Draft, instance: Instance, mapping: Mapping) -> Role:
    vote = instance.vote
    if mapping.is_running_total:
        # Only where a profile says so is every call's total logged, so that each rise is one call.
        is_each = vote.entry is not None and vote.entry.totals
        call.prompt, call.output = (
            _rise(before, total) if is_each else None
            for before, total in zip(instance.totals_before, (call.prompt, call.output), strict=True)
        )
        call.reasoning, call.gauge, call.reported_kind = None, None, call.reported_kind or Kind.OK
        return mapping.role
    if mapping.cache_is_beside and call.prompt:
        call.prompt += vote.cached
    if mapping.prompt_slot is not None and call.prompt is None:
        call.prompt, call.size_is_inferred = vote.numbers.get(mapping.prompt_slot), True
        call.output = vote.numbers.get(mapping.output_slot or "", call.output)
    return Role.CALL


def _rise(before: int | None, total: int | None) -> int | None:
    if before is None or total is None:
        return None
    return total - before if total > before else total


def _only_its_place(call: Draft, kind: Kind) -> Draft:
    return Draft(
        call.serial,
        call.evidence,
        call.time,
        call.timing,
        call.resolution_s,
        call.time_is_floor,
        reported_kind=kind,
        last_error=call.last_error,
    )


@lru_cache(maxsize=1024)
def _key_of(template: str) -> int:
    return zlib.crc32(template.encode(errors="replace"))
