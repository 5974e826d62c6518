"""Decide what one statement of a log, or one row of a journal, is: a call, a reset, a reading or nothing."""

import re
from typing import NamedTuple

from msgspec import structs

from collectors.model.events import Kind
from collectors.model.observation import Draft, is_diagnosis
from collectors.model.patterns import lazy
from collectors.parse import fields as loose
from collectors.parse.timestamps import Stamp
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.labels import label_of_table, read_labels
from collectors.profiles.rules import Mark, Rules
from collectors.profiles.sentence import read_sentence
from collectors.profiles.slots import Slot
from collectors.profiles.tallies import is_worth_tallying, tallies_in
from collectors.profiles.values import bare_finish
from collectors.profiles.wording import Wording

_TURN = lazy(r"\b(?:turn|step|iteration|tick|cycle|wake|round)[ _-]?#?(\d{1,8})\b(?![.:]\d)", re.IGNORECASE)
_ATTEMPT = lazy(r"\b(?:attempt|retry|try)[ :#]{1,2}(\d{1,3})\b(?! ?m?s)", re.IGNORECASE)
_OVERLOADED = 529  # a status that only model providers use
_TITLE_CHARS = 16


class Extraction(NamedTuple):
    observation: Draft | None = None
    stamp: Stamp | None = None  # from its own fields
    is_fragment: bool = False  # it adds to the call before it, and is no call by itself
    in_flight: bool = False
    words: str = ""  # what it says outside its fields, or in those that hold a message
    texts: dict[str, int] | None = None  # the lengths of the texts whose names we do not know
    quotes: bool = False  # what follows it, further indented, is someone else's words

    @property
    def only_adds(self) -> bool:
        """Ask after the habits have been applied: they can give a fragment an ending, which makes it a call."""
        return self.is_fragment and not (self.observation is not None and self.observation.has_ending)


_NOTHING = Extraction()


def interpret_text(text: str, rules: Rules, *, in_journal: bool = False) -> Extraction:
    fields = loose.decode_json(text) if text[:1] == "{" else None
    if isinstance(fields, dict):
        return interpret_fields(fields, rules, in_journal=in_journal)
    sentence = read_sentence(text, rules)
    found = ExtractedFields(sentence.fields)
    if found.someone_else_speaks:
        return Extraction(quotes=True)
    wording, words = sentence.wording, sentence.own_words
    if found.errors and not sentence.quotes and found.errors[-1] not in words:
        words = " | ".join([words, *found.errors])  # from inside a field whose other contents are quoted
        wording = Wording(words, rules)
    meaning = _decide(found, wording, words, in_journal=False)
    return meaning._replace(quotes=True) if sentence.quotes else meaning


def interpret_fields(fields: loose.Fields, rules: Rules, *, in_journal: bool, table: str = "") -> Extraction:
    """In a journal every record is about the model, so less proof is asked of it."""
    found = ExtractedFields(fields)
    if found.someone_else_speaks:
        return _NOTHING
    if table and (label := label_of_table(table)):
        found.labels.append(label)
    titles = found.labels + found.messages[:1]
    if not found.call.has_ending and any(
        Wording(one[:_TITLE_CHARS], rules).has(Mark.QUOTE) for one in titles
    ):
        return _NOTHING
    said = [*_own_words(found, rules), *found.labels, *found.errors]
    if found.success is False and isinstance(result := fields.get("result"), str):
        said.append(result)  # `claude -p` puts its error where the answer would be
    words = " | ".join(filter(None, said))
    if found.origins:
        origin = Wording(" ".join(found.origins), rules)
        found.about_other = origin.has(Mark.OTHER_SERVICE) or origin.has(Mark.QUOTE)
        found.about_model = found.about_model or origin.has(Mark.PROVIDER) or origin.has(Mark.MODEL)
    return _decide(found, Wording(words, rules), words, in_journal=in_journal and not found.has_level)


def _own_words(found: ExtractedFields, rules: Rules) -> list[str]:
    """A message may be a whole log line of its own, with fields and quotations in it."""
    said = []
    for message in tuple(found.messages):
        if found.model_speaks:
            found.add({"content": message})
        else:
            sentence = read_sentence(message, rules)
            found.add(sentence.fields)
            said.append(sentence.own_words)
    return said


def _decide(found: ExtractedFields, wording: Wording, words: str, *, in_journal: bool) -> Extraction:
    call = found.call
    _number_from_words(call, words)
    about_model = in_journal or found.about_model or call.has_ending
    about_model = about_model or call.model is not None or call.turn is not None or call.status == _OVERLOADED
    wording.read_into(call, about_model=about_model, about_other=found.about_other)
    if (
        call.reported_kind in (None, Kind.OK)
        and not (call.prompt and call.text is not None)
        and is_worth_tallying(words)
    ):
        found.add(tallies_in(words))
    _finish_from_values(found, words, in_journal=in_journal)
    in_flight = False
    if found.labels or found.errors or call.status or found.success is not None:
        about_model = about_model or wording.has(Mark.MODEL) or wording.has(Mark.PROVIDER)
        is_ours = not (found.about_other or wording.has(Mark.OTHER_SERVICE))
        in_flight = read_labels(found, in_journal=in_journal, about_model=about_model and is_ours)
    stamp = _best_stamp(found)
    if found.is_chunk and call.finish is None:
        call.finish_absent = False  # only a stream's last chunks have one
    if call.reported_kind is None and call.finish is None:
        is_embedding = "embed" in (call.model or "").lower()
        if is_embedding or wording.has(Mark.TOTALS) or (found.about_other and not call.prompt):
            return _NOTHING
        if in_flight or found.unfinished:
            return Extraction(call, stamp, words=words, in_flight=in_journal, is_fragment=True)
    if call.reported_kind is Kind.CONTEXT_OVERFLOW:
        call.prompt, call.gauge = call.prompt or call.gauge, None
    meaning = Extraction(call, stamp, words=words, texts=found.texts)
    if _is_event(found, in_journal=in_journal):
        # "No answer" may be about anything, so it counts only as a remark on the call before it.
        return (
            meaning._replace(is_fragment=True)
            if call.is_weak and is_diagnosis(call.reported_kind) and not call.has_facts
            else meaning
        )
    if call.prompt or call.gauge or call.window:
        call.reported_kind, call.gauge, call.prompt = Kind.CONTEXT_SAMPLE, call.gauge or call.prompt, None
        return meaning
    if (call.text, call.tools, call.output, call.reasoning, call.thought) != (
        None,
    ) * 5 or 0 in found.texts.values():
        return meaning._replace(is_fragment=True)
    return _NOTHING


def _number_from_words(call: Draft, words: str) -> None:
    if call.turn is None and (found := _TURN.search(words, 0, 200)):
        call.turn = int(found[1])
    if call.attempt is None and (found := _ATTEMPT.search(words, 0, 200)):
        call.attempt = int(found[1])


def _finish_from_values(found: ExtractedFields, words: str, *, in_journal: bool) -> None:
    """A finish reason under a name that we do not know, or under none, is known by its value."""
    call = found.call
    if call.has_ending or call.reported_kind not in (None, Kind.OK):
        return
    has_counts = bool(call.prompt or call.gauge or call.output is not None)
    call.finish = bare_finish(found.loose_words, words, has_counts=has_counts, in_journal=in_journal)
    if call.finish is not None:
        found.errors = [error for error in found.errors if error != call.finish]
        call.prompt, call.gauge = call.prompt or call.gauge, None


def _is_event(found: ExtractedFields, *, in_journal: bool) -> bool:
    call = found.call
    if call.reported_kind is not None or call.has_ending:
        return True
    if call.prompt and (call.output is not None or call.reasoning is not None or found.has_reply):
        return True
    return in_journal and (found.model_speaks or found.has_reply) and call.text is not None


def _best_stamp(found: ExtractedFields) -> Stamp | None:
    stamps = found.stamps
    if stamp := stamps.get(Slot.END_TIME) or stamps.get(Slot.TIME):
        return stamp
    start = stamps.get(Slot.START_TIME)
    if start is not None and found.duration_s is not None:
        return structs.replace(start, wall_s=start.wall_s + found.duration_s)
    found.call.time_is_floor = start is not None
    return start or stamps.get(None)
