"""Vote on a line, an object or a row: find its fields and its own words, and have them judged."""

from collections.abc import Mapping

from collectors.model.events import Kind
from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.model.profile import Role
from collectors.parse.fields import Fields
from collectors.profiles.content import told_in
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.judge import Judge
from collectors.profiles.labels import label_of_table
from collectors.profiles.record import Record, header_of, logfmt_fields, trouble_of, with_plain_header
from collectors.profiles.rules import Mark, Rules
from collectors.profiles.sentence import read_sentence
from collectors.profiles.votes import Sign, Vote
from collectors.profiles.wording import Wording

_LABEL = lazy(r"\[|\W{1,4}\w+(?: \w+){0,3}:|[A-Z]+(?: [A-Z]+){0,3}:")
_PAYLOAD = lazy(r"(?i)(?:(?<=response)|(?<=reply)|(?<=answer)|(?<=for)|(?<=decision)): |(?<=回复)|(?<=回答)")
_LEAD_CHARS, _NAMED_KEYS = 200, 14
_LOGGERS_OWN = frozenset({"level", "time", "pid", "hostname"})
_TITLE_CHARS = 16


def vote_on(record: Record, rules: Rules, slots: Mapping[str, str], *, about_model: bool = False) -> Vote:
    """`about_model` is for a record that a profile has placed already."""
    fields = record.fields
    if fields is None and (fields := logfmt_fields(record.text)) and rules.is_own_match(record.text):
        fields = None  # the user's rule is for the line as it is written
    if fields is None:
        return _of_text(record, rules, slots, about_model=about_model)
    return _of_fields(record, fields, rules, slots, about_model=about_model)


def _of_text(record: Record, rules: Rules, slots: Mapping[str, str], *, about_model: bool) -> Vote:
    sentence = read_sentence(with_plain_header(record), rules)
    found = ExtractedFields(sentence.fields, slots)
    if found.someone_else_speaks:
        return Vote(Role.QUOTATION, quotes=True)
    wording, words = sentence.wording, sentence.own_words
    if found.success is False and isinstance(result := sentence.fields.get("result"), str):
        found.errors.append(result)
    if found.errors and not sentence.quotes and found.errors[-1] not in words:
        words = " | ".join([words, *found.errors])  # from inside a field whose other contents are quoted
        wording = Wording(words, rules)
    found.about_model = found.about_model or about_model or record.setting.of_model is True
    found.about_other = record.setting.of_model is False
    trouble = 2 if record.setting.is_exception else header_of(record.text).trouble
    vote = Judge(record, found, wording, words, trouble, rules).vote(sentence.reply)
    if sentence.quotes:
        vote.quotes, vote.role = True, Role.QUOTATION if vote.role is Role.NOISE else vote.role
    elif _is_unplaced(vote) and not trouble and not record.setting.in_quote and _has_a_label(record):
        _take_hint(vote, _lead_of(record.text), rules)
    return vote


def _of_fields(
    record: Record, fields: Fields, rules: Rules, slots: Mapping[str, str], *, about_model: bool
) -> Vote:
    found = ExtractedFields(fields, slots)
    if record.table and (label := label_of_table(record.table)):
        found.labels.append(label)
    if not about_model and (found.someone_else_speaks or _is_of_a_tool(found, rules)):
        items = told_in(fields) if record.in_journal else ()
        return Vote(Role.QUOTATION, facts=Draft(added=items or None), is_told=bool(items))
    said, reply = [], None
    for message in tuple(found.messages):
        if found.model_speaks:
            found.add({"content": message})
            continue
        sentence = read_sentence(message, rules)  # it may be a whole log line, with fields and quotations
        found.add(sentence.fields)
        said.append(sentence.own_words)
        reply = sentence.reply if reply is None else reply
    said += [*found.labels, *found.errors]
    if found.success is False and isinstance(result := fields.get("result"), str):
        said.append(result)  # `claude -p` puts its error where the answer would be
    if found.success is False and not found.errors:
        said += found.remarks  # a flag says that it failed, and any short text may say why
    words = " | ".join(filter(None, said))
    if found.origins:
        origin = Wording(" ".join(found.origins), rules)
        found.about_other = origin.has(Mark.OTHER_SERVICE) or origin.has(Mark.QUOTE)
        found.about_model = found.about_model or origin.has(Mark.PROVIDER) or origin.has(Mark.MODEL)
    found.about_model = found.about_model or about_model
    trouble = 2 if found.errors or found.success is False else trouble_of(found.level or "")
    vote = Judge(record, found, Wording(words, rules), words, trouble, rules).vote(reply)
    if _is_unplaced(vote) and not trouble and not vote.in_flight and not found.about_other:
        named = [
            key for key, value in fields.items() if value and isinstance(key, str) and key not in _LOGGERS_OWN
        ]
        _take_hint(vote, " ".join([words[:_LEAD_CHARS], *found.origins, *named[:_NAMED_KEYS]]), rules)
    return vote


def _has_a_label(record: Record) -> bool:
    """Whether a program wrote the start of the line. Bare prose hints at nothing."""
    return record.is_stamped or bool(header_of(record.text).end or _LABEL.match(record.text))


def _lead_of(text: str) -> str:
    """Up to where a reply's own words may begin."""
    return _PAYLOAD.split(text[:_LEAD_CHARS], maxsplit=1)[0]


def _is_unplaced(vote: Vote) -> bool:
    return vote.role in (Role.NOISE, Role.PART) and vote.facts.reported_kind is None


def _take_hint(vote: Vote, words: str, rules: Rules) -> None:
    wording = Wording(words, rules)
    if wording.has(Mark.OUTCOME) and not wording.has(Mark.OTHER_SERVICE) and vote.facts.text != 0:
        vote.role, vote.sign, vote.needs_request = Role.REPLY, Sign.HINT, False
        vote.facts.reported_kind, vote.facts.is_weak, vote.facts.is_hint = Kind.OK, True, True
        vote.names_model = (
            wording.has(Mark.PROVIDER) or wording.has(Mark.LANGUAGE_MODEL) or "AI" in words.split()
        )


def _is_of_a_tool(found: ExtractedFields, rules: Rules) -> bool:
    """A tool's output may hold a whole response, but a call's own ending is never inside a field of output."""
    titles = found.labels + found.messages[:1]
    is_titled = any(Wording(one[:_TITLE_CHARS], rules).has(Mark.QUOTE) for one in titles)
    if found.ending_is_in_output:
        return is_titled or found.names_tool or any("tool" in one[:40].lower() for one in titles)
    has_failed = (
        bool(found.errors) and not found.call.model and any(one.startswith("tool") for one in found.labels)
    )
    return (is_titled or has_failed) and not found.call.has_ending
