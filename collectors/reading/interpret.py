"""Decide what one statement of a log, or one row of a journal, is: a call, a reset, a reading or nothing."""

import re
from typing import NamedTuple

from msgspec import structs

from collectors.events import Kind
from collectors.patterns import lazy
from collectors.reading import loose
from collectors.reading.fields import Gathered
from collectors.reading.labels import label_of_table, read_labels
from collectors.reading.roles import Role
from collectors.reading.rules import Mark, Rules
from collectors.reading.sentence import read_sentence
from collectors.reading.stamps import Stamp
from collectors.reading.tallies import is_worth_tallying, tallies_in
from collectors.reading.values import bare_finish
from collectors.reading.wording import Wording
from collectors.sighting import Sighting, is_diagnosis

_TURN = lazy(r"\b(?:turn|step|iteration|tick|cycle|wake|round)[ _-]?#?(\d{1,8})\b(?![.:]\d)", re.IGNORECASE)
_ATTEMPT = lazy(r"\b(?:attempt|retry|try)[ :#]{1,2}(\d{1,3})\b(?! ?m?s)", re.IGNORECASE)
_OVERLOADED = 529  # a status that only model providers use
_TITLE_CHARS = 16


class Meaning(NamedTuple):
    sighting: Sighting | None = None
    stamp: Stamp | None = None  # from its own fields
    is_fragment: bool = False  # it adds to the call before it, and is no call by itself
    in_flight: bool = False
    words: str = ""  # what it says outside its fields, or in those that hold a message
    texts: dict[str, int] | None = None  # the lengths of the texts whose names we do not know
    quotes: bool = False  # what follows it, further indented, is someone else's words

    @property
    def only_adds(self) -> bool:
        """Ask after the habits have been applied: they can give a fragment an ending, which makes it a call."""
        return self.is_fragment and not (self.sighting is not None and self.sighting.has_ending)


_NOTHING = Meaning()


def interpret_text(text: str, rules: Rules, *, in_journal: bool = False) -> Meaning:
    fields = loose.decode_json(text) if text[:1] == "{" else None
    if isinstance(fields, dict):
        return interpret_fields(fields, rules, in_journal=in_journal)
    sentence = read_sentence(text, rules)
    gathered = Gathered(sentence.fields)
    if gathered.someone_else_speaks:
        return Meaning(quotes=True)
    wording, words = sentence.wording, sentence.own_words
    if gathered.errors and not sentence.quotes and gathered.errors[-1] not in words:
        words = " | ".join([words, *gathered.errors])  # from inside a field whose other contents are quoted
        wording = Wording(words, rules)
    meaning = _decide(gathered, wording, words, in_journal=False)
    return meaning._replace(quotes=True) if sentence.quotes else meaning


def interpret_fields(fields: loose.Fields, rules: Rules, *, in_journal: bool, table: str = "") -> Meaning:
    """In a journal every record is about the model, so less proof is asked of it."""
    gathered = Gathered(fields)
    if gathered.someone_else_speaks:
        return _NOTHING
    if table and (label := label_of_table(table)):
        gathered.labels.append(label)
    titles = gathered.labels + gathered.messages[:1]
    if not gathered.call.has_ending and any(
        Wording(one[:_TITLE_CHARS], rules).has(Mark.QUOTE) for one in titles
    ):
        return _NOTHING
    said = [*_own_words(gathered, rules), *gathered.labels, *gathered.errors]
    if gathered.success is False and isinstance(result := fields.get("result"), str):
        said.append(result)  # `claude -p` puts its error where the answer would be
    words = " | ".join(filter(None, said))
    if gathered.origins:
        origin = Wording(" ".join(gathered.origins), rules)
        gathered.about_other = origin.has(Mark.OTHER_SERVICE) or origin.has(Mark.QUOTE)
        gathered.about_model = gathered.about_model or origin.has(Mark.PROVIDER) or origin.has(Mark.MODEL)
    return _decide(gathered, Wording(words, rules), words, in_journal=in_journal and not gathered.has_level)


def _own_words(gathered: Gathered, rules: Rules) -> list[str]:
    """A message may be a whole log line of its own, with fields and quotations in it."""
    said = []
    for message in tuple(gathered.messages):
        if gathered.model_speaks:
            gathered.add({"content": message})
        else:
            sentence = read_sentence(message, rules)
            gathered.add(sentence.fields)
            said.append(sentence.own_words)
    return said


def _decide(gathered: Gathered, wording: Wording, words: str, *, in_journal: bool) -> Meaning:
    call = gathered.call
    _number_from_words(call, words)
    about_model = in_journal or gathered.about_model or call.has_ending
    about_model = about_model or call.model is not None or call.turn is not None or call.status == _OVERLOADED
    wording.read_into(call, about_model=about_model, about_other=gathered.about_other)
    if (
        call.claim in (None, Kind.OK)
        and not (call.prompt and call.text is not None)
        and is_worth_tallying(words)
    ):
        gathered.add(tallies_in(words))
    _finish_from_values(gathered, words, in_journal=in_journal)
    in_flight = False
    if gathered.labels or gathered.errors or call.status or gathered.success is not None:
        about_model = about_model or wording.has(Mark.MODEL) or wording.has(Mark.PROVIDER)
        is_ours = not (gathered.about_other or wording.has(Mark.OTHER_SERVICE))
        in_flight = read_labels(gathered, in_journal=in_journal, about_model=about_model and is_ours)
    stamp = _best_stamp(gathered)
    if gathered.is_chunk and call.finish is None:
        call.finish_absent = False  # only a stream's last chunks have one
    if call.claim is None and call.finish is None:
        is_embedding = "embed" in (call.model or "").lower()
        if is_embedding or wording.has(Mark.TOTALS) or (gathered.about_other and not call.prompt):
            return _NOTHING
        if in_flight or gathered.unfinished:
            return Meaning(call, stamp, words=words, in_flight=in_journal, is_fragment=True)
    if call.claim is Kind.CONTEXT_OVERFLOW:
        call.prompt, call.gauge = call.prompt or call.gauge, None
    meaning = Meaning(call, stamp, words=words, texts=gathered.texts)
    if _is_event(gathered, in_journal=in_journal):
        # "No answer" may be about anything, so it counts only as a remark on the call before it.
        return (
            meaning._replace(is_fragment=True)
            if call.vague and is_diagnosis(call.claim) and not call.has_facts
            else meaning
        )
    if call.prompt or call.gauge or call.window:
        call.claim, call.gauge, call.prompt = Kind.READING, call.gauge or call.prompt, None
        return meaning
    if (call.text, call.tools, call.output, call.reasoning, call.thought) != (
        None,
    ) * 5 or 0 in gathered.texts.values():
        return meaning._replace(is_fragment=True)
    return _NOTHING


def _number_from_words(call: Sighting, words: str) -> None:
    if call.turn is None and (found := _TURN.search(words, 0, 200)):
        call.turn = int(found[1])
    if call.attempt is None and (found := _ATTEMPT.search(words, 0, 200)):
        call.attempt = int(found[1])


def _finish_from_values(gathered: Gathered, words: str, *, in_journal: bool) -> None:
    """A finish reason under a name that we do not know, or under none, is known by its value."""
    call = gathered.call
    if call.has_ending or call.claim not in (None, Kind.OK):
        return
    has_counts = bool(call.prompt or call.gauge or call.output is not None)
    call.finish = bare_finish(gathered.loose_words, words, has_counts=has_counts, in_journal=in_journal)
    if call.finish is not None:
        gathered.errors = [error for error in gathered.errors if error != call.finish]
        call.prompt, call.gauge = call.prompt or call.gauge, None


def _is_event(gathered: Gathered, *, in_journal: bool) -> bool:
    call = gathered.call
    if call.claim is not None or call.has_ending:
        return True
    if call.prompt and (call.output is not None or call.reasoning is not None or gathered.has_reply):
        return True
    return in_journal and (gathered.model_speaks or gathered.has_reply) and call.text is not None


def _best_stamp(gathered: Gathered) -> Stamp | None:
    stamps = gathered.stamps
    if stamp := stamps.get(Role.END_TIME) or stamps.get(Role.TIME):
        return stamp
    start = stamps.get(Role.START_TIME)
    if start is not None and gathered.duration_s is not None:
        return structs.replace(start, wall_s=start.wall_s + gathered.duration_s)
    gathered.call.time_is_floor = start is not None
    return start or stamps.get(None)
