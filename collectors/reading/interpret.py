"""Decide what one statement of a log, or one row of a journal, is: a call, a reset, a reading or nothing."""

import re
from typing import NamedTuple

from collectors.events import Kind
from collectors.reading import loose
from collectors.reading.fields import Gathered
from collectors.reading.names import Role, is_quoted
from collectors.reading.rules import Mark, Rules
from collectors.reading.stamps import Stamp
from collectors.reading.wording import Wording, kind_of_status
from collectors.sighting import Sighting

_TURN = re.compile(r"\b(?:turn|step|iteration|tick|cycle|wake)[ _-]?#?(\d{1,8})\b(?![.:]\d)", re.IGNORECASE)
_ATTEMPT = re.compile(r"\b(?:attempt|retry|try)[ :#]{1,2}(\d{1,3})\b(?! ?m?s)", re.IGNORECASE)
_PAIR_FIRST = re.compile(r"\W{0,3}\w+=")
_SEPARATORS = re.compile(r"[\W_]+")

_SUCCEEDED = frozenset({"ok", "success", "succeeded", "completed", "complete", "done", "finished"})
_IN_FLIGHT = frozenset(
    {"started", "start", "pending", "running", "queued", "progress", "streaming", "request"}
)
_FAILED = frozenset({"error", "failed", "failure", "errored", "exception"})
_LABELS = {kind.value: kind for kind in Kind if kind not in (Kind.OK, Kind.UNKNOWN, Kind.READING)} | {
    "reset": Kind.CONTEXT_RESET,
    "compact": Kind.COMPACTION,
    "compacted": Kind.COMPACTION,
    "context_compaction": Kind.COMPACTION,
    "overflow": Kind.CONTEXT_OVERFLOW,
    "rate_limit": Kind.RATE_LIMITED,
    "empty": Kind.EMPTY_RESPONSE,
    "canceled": Kind.CANCELLED,
    "aborted": Kind.CANCELLED,
    "interrupted": Kind.CANCELLED,
}
_ABOUT_CALLS = re.compile(r"^(?:(?:llm|model|api|turn|call|completion|response|wake)_)+")


class Meaning(NamedTuple):
    sighting: Sighting | None = None
    stamp: Stamp | None = None  # from its own fields
    is_fragment: bool = False  # it adds to the call before it, and is no call by itself
    in_flight: bool = False
    words: str = ""  # what it says outside its fields, or in those that hold a message
    quotes: bool = False  # what follows it, further indented, is someone else's words


_NOTHING = Meaning()


def interpret_text(text: str, rules: Rules, *, in_journal: bool = False) -> Meaning:
    fields = loose.decode_json(text) if text[:1] == "{" else None
    if isinstance(fields, dict):
        return interpret_fields(fields, rules, in_journal=in_journal)
    fields, wording, quotes = _read_sentence(text, rules)
    gathered = Gathered(fields)
    if gathered.someone_else_speaks:
        return Meaning(quotes=True)
    _number_from_words(gathered.call, text)
    meaning = _decide(gathered, wording, in_journal=False, about_other=False)
    return meaning._replace(quotes=quotes, words=text)


def interpret_fields(fields: loose.Fields, rules: Rules, *, in_journal: bool, table: str = "") -> Meaning:
    """In a journal every record is about the model, so less proof is asked of it."""
    gathered = Gathered(fields)
    if gathered.someone_else_speaks:
        return _NOTHING
    in_journal = in_journal and not gathered.has_level
    if (what := table.lower().removesuffix("s")) in _LABELS or what.endswith(("error", "_reset")):
        gathered.labels.append(what)  # a table of resets or errors names what its rows are
    said = list(gathered.labels)
    for message in tuple(gathered.messages):
        if gathered.model_speaks:
            gathered.add({"content": message})
        elif "=" in message or ":" in message:
            inner, own_words = loose.parse(message, is_quoted)
            before_quote = _read_sentence(message, rules)[0] if inner else inner
            gathered.add(before_quote)
            said.append(own_words)
        else:
            said.append(message)
    if gathered.success is False and isinstance(result := fields.get("result"), str):
        said.append(result)  # `claude -p` puts its error where the answer would be
    words = " | ".join(filter(None, said + gathered.errors))
    wording = Wording(words, rules)
    if wording.has(Mark.QUOTE):
        if _is_about_tool(gathered.labels + gathered.messages[:1], rules) and not gathered.call.has_ending:
            return _NOTHING
        wording.cut_at(Mark.QUOTE)
    about_other = False
    if gathered.origins:
        origin = Wording(" ".join(gathered.origins), rules)
        about_other = origin.has(Mark.OTHER_SERVICE) or origin.has(Mark.QUOTE)
        gathered.about_model = origin.has(Mark.PROVIDER) or origin.has(Mark.MODEL)
    _number_from_words(gathered.call, words)
    meaning = _decide(gathered, wording, in_journal=in_journal, about_other=about_other)
    return meaning._replace(words=words)


def _is_about_tool(titles: list[str], rules: Rules) -> bool:
    return any(Wording(title[:16], rules).has(Mark.QUOTE) for title in titles)


def _read_sentence(text: str, rules: Rules) -> tuple[loose.Fields, Wording, bool]:
    """The fields and the words of a text, as far as they are the harness's own."""
    fields, own_words = loose.parse(text, is_quoted)
    wording = Wording(own_words, rules)
    if not wording.has(Mark.QUOTE):
        return fields, wording, False
    before, after = wording.cut_at(Mark.QUOTE)
    if "assistant" in own_words[len(before) :][:12].lower() and _PAIR_FIRST.match(after):
        return fields, wording, False  # "[assistant] finish_reason=stop" is a tag, not a speaker
    return loose.parse(before, is_quoted)[0], wording, True


def _number_from_words(call: Sighting, words: str) -> None:
    if call.turn is None and (found := _TURN.search(words, 0, 200)):
        call.turn = int(found[1])
    if call.attempt is None and (found := _ATTEMPT.search(words, 0, 200)):
        call.attempt = int(found[1])


def _decide(gathered: Gathered, wording: Wording, *, in_journal: bool, about_other: bool) -> Meaning:
    call = gathered.call
    about_model = in_journal or gathered.about_model or call.has_ending
    about_model = about_model or call.model is not None or call.turn is not None
    wording.read_into(call, about_model=about_model, about_other=about_other)
    about_model = (about_model or wording.has(Mark.MODEL) or wording.has(Mark.PROVIDER)) and not about_other
    in_flight = _read_labels(
        gathered, in_journal=in_journal, about_model=about_model and not wording.has(Mark.OTHER_SERVICE)
    )
    stamp = _best_stamp(gathered)
    if gathered.is_chunk and call.finish is None:
        call.finish_absent = False  # only a stream's last chunks have one
    if call.claim is None and call.finish is None:
        if wording.has(Mark.TOTALS) or about_other:
            return _NOTHING
        if in_flight or gathered.unfinished:
            return Meaning(call, stamp, in_flight=True) if in_journal else _NOTHING
    if call.claim is Kind.CONTEXT_OVERFLOW:
        call.prompt, call.gauge = call.prompt or call.gauge, None
    if _is_event(gathered, in_journal=in_journal):
        return Meaning(call, stamp)
    if call.prompt or call.gauge or call.window:
        call.claim, call.gauge, call.prompt = Kind.READING, call.gauge or call.prompt, None
        return Meaning(call, stamp)
    if (call.text, call.tools, call.output, call.reasoning, call.thought) != (None,) * 5:
        return Meaning(call, stamp, is_fragment=True)
    return _NOTHING


def _is_event(gathered: Gathered, *, in_journal: bool) -> bool:
    call = gathered.call
    if call.claim is not None or call.has_ending or (call.prompt and call.output is not None):
        return True
    return in_journal and (gathered.model_speaks or gathered.has_reply) and call.text is not None


def _read_labels(gathered: Gathered, *, in_journal: bool, about_model: bool) -> bool:
    """Take a claim from a status or an event type where the words gave none. True if it is in flight."""
    call = gathered.call
    failed, succeeded, in_flight = gathered.success is False, gathered.success is True, False
    names_call = in_journal
    for label in gathered.labels:
        name = _SEPARATORS.sub("_", label[:60].lower())
        bare = _ABOUT_CALLS.sub("", name)
        names_call = names_call or bare != name
        if (
            bare in _LABELS
            and call.claim in (None, Kind.OK)
            and (in_journal or about_model or "_" in bare or bare == "compaction")
        ):
            call.claim = _LABELS[bare]
        failed = failed or bare in _FAILED
        succeeded = succeeded or bare in _SUCCEEDED
        in_flight = in_flight or bare.rpartition("_")[2] in _IN_FLIGHT
    if call.claim in (None, Kind.OK) and about_model:
        if call.status is not None and call.status >= 400:
            call.claim, call.vague = kind_of_status(call.status), True
        elif (failed or gathered.errors) and (names_call or call.has_facts):
            call.claim, call.vague = Kind.UNKNOWN, True
            return False
    if succeeded and call.claim is None and (names_call or call.has_facts):
        call.claim = Kind.OK
    if succeeded and not call.has_ending and call.text is not None:
        call.finish = "completed"  # the Responses API has a status where others have a finish reason
    return in_flight and not succeeded


def _best_stamp(gathered: Gathered) -> Stamp | None:
    stamps = gathered.stamps
    if stamp := stamps.get(Role.END_TIME) or stamps.get(Role.TIME):
        return stamp
    start = stamps.get(Role.START_TIME)
    if start is not None and gathered.duration_s is not None:
        return start._replace(wall_s=start.wall_s + gathered.duration_s)
    gathered.call.time_is_floor = start is not None
    return start
