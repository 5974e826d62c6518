"""Decide from one record's fields and words what it is a record of, and how sure that is."""

import re
from functools import lru_cache

from msgspec import structs

from collectors.model.endings import ENDED_WELL, ending_of
from collectors.model.events import FAILED, Kind, Proof
from collectors.model.observation import Draft, is_diagnosis
from collectors.model.patterns import lazy
from collectors.model.profile import Role
from collectors.parse.timestamps import Stamp
from collectors.profiles.doubt import APOLOGY, is_doubtful, is_only_an_error, is_recalled, opens_as_an_error
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.labels import read_labels
from collectors.profiles.record import Record
from collectors.profiles.rules import Mark, Rules
from collectors.profiles.slots import Slot
from collectors.profiles.tallies import is_worth_tallying, tallies_in
from collectors.profiles.values import bare_finish
from collectors.profiles.votes import Sign, Vote
from collectors.profiles.wording import Hit, Wording

_TURN = lazy(r"\b(?:turn|step|iteration|tick|cycle|wake|round)[ _-]?#?(\d{1,8})\b(?![.:]\d)", re.IGNORECASE)
_ATTEMPT = lazy(r"\b(?:attempt|retry|try)[ :#]{1,2}(\d{1,3})\b(?! ?m?s)", re.IGNORECASE)
_SAYS_HOW = lazy(r"(?i)\bok\b|succe|[✓✔✅]")
_HEARTBEAT = lazy(r"(?i)heartbeat|health|\bping\b")
# A stored reply that opens as an error's message does. One that merely speaks of an error is the model's own.
_ERROR_AS_REPLY = lazy(
    r"(?i)\W*(?:(?:(?:api|llm) )?[\w.]*(?:error|exception)(?: code| \d{3}| calling \w+)?[:\]]"
    r"|(?:\w+ ){0,3}too long\W*$)"
)
_LABEL_OF_FIGURES = lazy(r"[\w ()]{0,30}[:=]")
_OVERLOADED = 529  # a status that only model providers use
_SMALLEST_SIZE = 10  # "Prompt: 1" is what someone typed
_NAMES_A_REPLY = lazy(r"(?i)llm|model|assistant|completion|reply|response|answer|text|think")
_PROSE_CHARS = 200
_REPLY_CHARS = 600
_ONLY_OF_MODELS = frozenset(
    {Kind.CONTEXT_OVERFLOW, Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED, Kind.TRUNCATED, Kind.REFUSED}
)
_REJECTIONS = frozenset(
    {Kind.CONTEXT_OVERFLOW, Kind.RATE_LIMITED, Kind.QUOTA_EXHAUSTED, Kind.AUTH_ERROR, Kind.REQUEST_ERROR}
)
_ROLES = {Kind.CONTEXT_RESET: Role.RESET, Kind.COMPACTION: Role.COMPACTION, Kind.OK: Role.REPLY}


class Judge:
    def __init__(
        self, record: Record, found: ExtractedFields, wording: Wording, words: str, trouble: int, rules: Rules
    ) -> None:
        self.record, self.found, self.wording, self.words = record, found, wording, words
        self.trouble, self.rules = trouble, rules
        self.call = found.call
        self.reply_names_model = False
        self.in_journal = record.in_journal and record.fields is not None and found.level is None

    def vote(self, reply: str | None) -> Vote:
        """`reply` is what follows words that announce one."""
        found, call, wording = self.found, self.call, self.wording
        _number_from_words(call, self.words)
        about_model = self.in_journal or found.about_model or call.has_ending
        about_model = (
            about_model or call.model is not None or call.turn is not None or call.status == _OVERLOADED
        )
        has_answered, status = self._has_answered(), call.status
        hit = wording.read_into(call, about_model=about_model, about_other=found.about_other)
        if hit is not None and has_answered and call.reported_kind in _REJECTIONS and not hit.rule.is_own:
            hit, call.reported_kind, call.is_weak, call.status = None, None, False, status
        if hit is not None and is_recalled(hit) and not self.in_journal:
            return Vote(words=self.words)
        self._read_figures()
        about_model = about_model or wording.has(Mark.MODEL) or wording.has(Mark.PROVIDER)
        is_ours = not (found.about_other or wording.has(Mark.OTHER_SERVICE) or wording.has(Mark.SIDE_SERVICE))
        if found.has_bare_output and not (about_model or found.has_prompt_text or found.names_a_call):
            call.text = call.added = call.reply_sum = None
        vote = Vote(facts=call, words=self.words, texts=found.texts, numbers=found.numbers)
        if found.labels or found.errors or call.status or found.success is not None:
            vote.in_flight = read_labels(
                found, in_journal=self.in_journal, about_model=about_model and is_ours
            )
        if "message_start" in self.words and call.finish is None:
            call.output = None  # a stream's first guess
        if found.is_chunk and call.finish is None:
            call.finish_absent = False  # only a stream's last chunks have one
        if reply and call.reported_kind is None and not call.has_facts:
            self._read_error_in(reply)
        elif found.reply and call.reported_kind in (None, Kind.OK) and not (call.finish or call.output):
            self._doubt_reply(found.reply[:_REPLY_CHARS])
        if call.reported_kind is None and not (about_model or call.has_facts) and self.trouble:
            hit = wording.read_into(call, about_model=True, about_other=found.about_other)
            vote.needs_request = hit is not None
        vote.stamp, vote.cached, vote.cache_is_beside = (
            _best_stamp(found),
            found.cached,
            found.cache_is_beside,
        )
        vote.has_zero_counts, vote.depends_on_count = found.has_zero_counts, found.depends_on_count
        vote.role = self._role(
            vote, reply, about_model=about_model and (is_ours or wording.has(Mark.PROVIDER))
        )
        self._weigh(vote, hit, reply)
        return vote

    def _has_answered(self) -> bool:
        """Then an error's words in the same record are about something else, such as the task."""
        call = self.call
        ended_well = call.finish is not None and ending_of(call.finish) in ENDED_WELL
        return (
            ended_well and bool(call.output) and not (self.trouble or self.found.errors or call.reported_kind)
        )

    def _read_figures(self) -> None:
        found, call = self.found, self.call
        if call.reported_kind not in (None, Kind.OK):
            return
        if not (call.prompt and call.text is not None) and is_worth_tallying(self.words):
            found.add(tallies_in(self.words))
        if call.has_ending:
            return
        # A finish reason under a name that we do not know, or under none, is known by its value.
        has_counts = bool(call.prompt or call.gauge or call.output is not None)
        call.finish = bare_finish(
            found.loose_words, found.labels, self.words, has_counts=has_counts, in_journal=self.in_journal
        )
        if call.finish is not None:
            found.errors = [error for error in found.errors if error != call.finish]
            call.prompt, call.gauge = call.prompt or call.gauge, None

    def _read_error_in(self, reply: str) -> None:
        failed, wording = Draft(), Wording(reply, self.rules)
        hit = wording.read_into(failed, about_model=True, about_other=False)
        if hit is not None and failed.reported_kind in FAILED and is_only_an_error(hit):
            for name in ("reported_kind", "is_weak", "status", "prompt", "window", "output_allowance"):
                setattr(self.call, name, getattr(failed, name))
            self.reply_names_model = wording.has(Mark.PROVIDER) or wording.has(Mark.LANGUAGE_MODEL)

    def _doubt_reply(self, reply: str) -> None:
        """With no finish reason and no tokens to show for it, it may be the harness's words in the model's place."""
        call = self.call
        if not (self.found.has_reply or self.found.model_speaks) or call.tools:
            return
        if _ERROR_AS_REPLY.match(reply) or (APOLOGY.match(reply) and opens_as_an_error(reply)):
            self._read_error_in(reply)
        if call.reported_kind in FAILED:
            call.text = call.added = call.reply_sum = None
        elif APOLOGY.match(reply) and self.in_journal:
            call.reported_kind, call.is_weak = Kind.OK, True

    def _role(self, vote: Vote, reply: str | None, *, about_model: bool) -> Role:
        found, call = self.found, self.call
        kind = call.reported_kind
        if "embed" in (call.model or "").lower():
            return Role.NOISE
        if kind is Kind.CONTEXT_OVERFLOW:
            call.prompt, call.gauge = call.prompt or call.gauge, None
        if kind is None and call.finish is None:
            if self._is_of_totals():
                return Role.TOTAL if call.prompt or call.gauge or call.output else Role.NOISE
            if found.about_other and not call.prompt:
                return Role.NOISE
            if vote.in_flight or found.unfinished:
                vote.in_flight = self.in_journal
                return Role.REQUEST if vote.in_flight or about_model else Role.NOISE
        if kind is not None and not (kind is Kind.OK and (call.has_facts or call.prompt or call.model)):
            # "No answer" may be about anything, so it counts only as a remark on the call before it.
            is_call = call.has_facts and not self.record.setting.is_exception
            is_remark = call.is_weak and is_diagnosis(kind) and not call.has_facts
            return Role.PART if is_remark else _ROLES.get(kind, Role.CALL if is_call else Role.ERROR)
        if kind is not None or self._shows_a_call():
            return Role.CALL
        return self._lesser_role(vote, reply, about_model=about_model)

    def _is_of_totals(self) -> bool:
        """Not so in "900 in, 12 out | Total: $0.04", where the call's own figures come first."""
        if (hit := self.wording.hit(Mark.TOTALS)) is None:
            return self.found.sums_calls
        is_after = self.call.prompt is not None and str(self.call.prompt) in hit.before.replace(",", "")
        return not (is_after and _LABEL_OF_FIGURES.match(hit.words + hit.after))

    def _shows_a_call(self) -> bool:
        found, call = self.found, self.call
        if call.has_ending or (call.prompt and (call.output is not None or call.reasoning is not None)):
            return True
        if (call.prompt and found.has_reply) or (call.output and call.model):
            return True
        if self.record.fields is None:
            return False
        is_exchange = found.has_reply and (found.has_prompt_text or call.model is not None)
        has_spoken = self.in_journal and (found.model_speaks or found.has_reply)
        if call.text is not None and (is_exchange or has_spoken):
            return True
        # A row of a model's name and what came of asking it.
        has_result = (
            call.text
            or call.thought
            or found.duration_s
            or found.has_latency
            or found.has_total
            or any(found.texts.values())
        )
        has_result = has_result or any(len(message) > _PROSE_CHARS for message in found.messages)
        if (
            call.model
            and has_result
            and found.level is None
            and (found.names_a_call or _is_timed_exchange(found) or all(" " in one for one in found.labels))
        ):
            call.reported_kind, call.thought = Kind.OK, None
            return True
        return False

    def _lesser_role(self, vote: Vote, reply: str | None, *, about_model: bool) -> Role:
        call, wording = self.call, self.wording
        is_plain = not (self.trouble or self.found.about_other or wording.has(Mark.SIDE_SERVICE))
        if reply is not None and is_plain:
            call.reported_kind = Kind.OK
            vote.needs_request = not _says_whose_reply(wording, about_model=about_model)
            return Role.REPLY
        if self.found.accounts_for_tokens and is_plain and not wording.has(Mark.REQUEST):
            call.reported_kind, call.model = Kind.OK, call.model or self.found.unnamed_model
            return Role.NOISE if "embed" in (call.model or "").lower() else Role.REPLY
        if call.status == 200 and is_plain and not wording.has(Mark.OTHER_SERVICE):
            call.reported_kind, call.status_only, vote.needs_request = Kind.OK, True, True
            return Role.REPLY
        if call.model and self.found.has_prompt_text and call.text is None and is_plain:
            return Role.REQUEST
        has_size = (call.prompt or call.gauge or call.window or 0) >= _SMALLEST_SIZE
        if has_size:
            vote.gives_only_prompt_size = call.prompt is not None
            call.reported_kind, call.gauge, call.prompt = Kind.CONTEXT_SAMPLE, call.gauge or call.prompt, None
        if wording.has(Mark.REQUEST) and not wording.has(Mark.SIDE_SERVICE):
            vote.needs_request = not about_model
            return Role.REQUEST
        if has_size:
            return Role.SIZE
        measured = (call.text, call.tools, call.output, call.reasoning, call.thought)
        is_blank = call.text == 0 or 0 in self.found.texts.values()
        if is_blank and self._is_of_something_else():
            return Role.NOISE
        return Role.PART if is_blank or measured != (None,) * 5 else Role.NOISE

    def _is_of_something_else(self) -> bool:
        """A command that prints nothing, just after a call, does not show that the model said nothing."""
        found, wording = self.found, self.wording
        if found.model_speaks or wording.has(Mark.PROVIDER) or any(map(_NAMES_A_REPLY.search, found.labels)):
            return False
        is_named = found.labels or found.names_tool or found.about_other or wording.has(Mark.OTHER_SERVICE)
        return bool(is_named or self.call.status or found.has_bare_output)

    def _weigh(self, vote: Vote, hit: Hit | None, reply: str | None) -> None:
        call, wording = self.call, self.wording
        kind = call.reported_kind
        is_own = hit is not None and hit.rule.is_own
        if (side := wording.hit(Mark.SIDE_CALL)) is not None:  # as the speaker, and not inside a message
            call.is_side = hit is None or len(side.before) < len(hit.before)
        if purposes := self.found.purposes:
            call.is_side = call.is_side or _names_a_helper(" ".join(purposes), self.rules)
        if vote.role is Role.REPLY and hit is None and reply is None:  # a status says so
            vote.sign = Sign.HEARTBEAT if _HEARTBEAT.search(self.words) else Sign.ROUND_OK
            if self.found.success and self.found.labels and not self.found.names_a_call:
                vote.sign = min(vote.sign, Sign.HINT)  # a record of some other type went well
        elif vote.role is Role.REPLY:
            _grade(vote, hit, reply)
        if hit is not None and kind is not None and vote.role is not Role.CALL and not self.in_journal:
            own_check = wording.has(Mark.OWN_CHECK)
            if is_doubtful(hit, kind, self.record, self.trouble, is_own_check=own_check):
                call.proof = Proof.GUESSED
        has_facts = call.has_ending or bool(call.prompt or call.model or call.gauge or call.tools)
        is_named = wording.has(Mark.PROVIDER) or wording.has(Mark.LANGUAGE_MODEL) or kind in _ONLY_OF_MODELS
        is_entry = self.in_journal and (vote.role in (Role.CALL, Role.REPLY) or self.found.names_a_call)
        has_facts = has_facts or self.found.accounts_for_tokens or self.reply_names_model
        is_entry = is_entry or (vote.role is Role.CALL and self.found.has_prompt_text)
        vote.names_model = (
            vote.role not in (Role.NOISE, Role.PART)
            and call.proof is not Proof.GUESSED
            and (is_own or has_facts or is_named or is_entry or self.record.setting.of_model is True)
        )


@lru_cache(maxsize=256)
def _names_a_helper(words: str, rules: Rules) -> bool:
    return Wording(words, rules).has(Mark.SIDE_CALL)


def _is_timed_exchange(found: ExtractedFields) -> bool:
    return found.has_prompt_text and bool(found.duration_s or found.has_latency)


def _says_whose_reply(wording: Wording, *, about_model: bool) -> bool:
    if (hit := wording.hit(Mark.REPLY)) is None or hit.rule.rule.needs_model:
        return about_model
    return wording.has(Mark.PROVIDER) or not hit.rule.rule.vague


def _grade(vote: Vote, hit: Hit | None, reply: str | None) -> None:
    if hit is None or reply is not None:
        vote.sign, vote.is_apology = Sign.REPLY, APOLOGY.match(reply or "") is not None
        vote.facts.is_weak = (not reply or vote.is_apology) and not _SAYS_HOW.search(vote.words)
        return
    says_how = hit.rule.is_own or _SAYS_HOW.search(hit.words) is not None
    vote.facts.is_weak = not says_how
    if _HEARTBEAT.search(hit.words) and not hit.rule.is_own:
        vote.sign = Sign.HEARTBEAT
    else:
        vote.sign = Sign.ROUND_OK if says_how else Sign.ROUND_ENDED


def _number_from_words(call: Draft, words: str) -> None:
    if call.turn is None and (found := _TURN.search(words, 0, 200)):
        call.turn = int(found[1])
    if call.attempt is None and (found := _ATTEMPT.search(words, 0, 200)):
        call.attempt = int(found[1])


def _best_stamp(found: ExtractedFields) -> Stamp | None:
    stamps = found.stamps
    if stamp := stamps.get(Slot.END_TIME) or stamps.get(Slot.TIME):
        return stamp
    start = stamps.get(Slot.START_TIME)
    if start is not None and found.duration_s is not None:
        return structs.replace(start, wall_s=start.wall_s + found.duration_s)
    found.call.time_is_floor = start is not None
    return start or stamps.get(None)
