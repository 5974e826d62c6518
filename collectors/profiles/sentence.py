"""Part a line of text into its fields and the harness's own words, leaving out what it only quotes."""

from typing import NamedTuple

from collectors.model.patterns import lazy
from collectors.parse import fields as loose
from collectors.profiles.extracted import ExtractedFields
from collectors.profiles.names import is_quoted, slot_of
from collectors.profiles.record import header_of
from collectors.profiles.rules import Mark, Rules
from collectors.profiles.tallies import tallies_in
from collectors.profiles.wording import Wording

_QUOTATION = lazy(r"""(?<!\w)(?:"(?:[^"\\\n]|\\.)*+"|'[^\n]*?'(?!\w)|“[^”\n]*”)""")
_FIELD_NAME = lazy(r"(?:(\w+): |=\s?|\[|, )$")
_SPEECH_VERB = lazy(
    r"(?i)\b(?:sa(?:ys?|id|ying)|wrote|replied|asked|answered|reply|answer|assistant|user|ai):? ?$"
)
# Without one of these outside the quotation marks, an error inside them is a title, a query or a remark.
_SIGN_OF_TROUBLE = lazy(
    r"err|fail|exception|warn|fatal|crit|oops|broke|could ?n[o']t|can ?not|can't|unable|reject|retry|http"
    r"|->|=>|→|❌|💥|✖|✕|✗|⚠"
)
_AT_MOST_A_STATUS = lazy(r"\W*(?:[45]\d\d\W*)?$")
_MODEL_SPEAKS = lazy(r"(?i)\W*(?:assistant|ai|bot|agent|reply|answer|said|says|replied|answered)\b")
_OPENS_REPLY = lazy(r"(?:\([^()\n]*\)|[^:=({\n]){0,60}?(?::|[-=]?>|→)(?:\s+|$)")
_OPENS_FIELDS = lazy(r"[\w. ]{0,40}[({=]|\[|\d|\w+: ")
_NAMED_CHARS = 12
_LENGTH_OF = lazy(r"\blen\((?:\w+\.)*(\w+)\)(?==)")  # as f"{len(content)=}" prints it
_PAIR_FIRST = lazy(r"\W{0,3}\w+=")
_TRAILING_FACTS = lazy(r"[(\[{|][^()\[\]{}|]*\d[^()\[\]{}]*[)\]}]?\s*$")


class Sentence(NamedTuple):
    fields: loose.Fields
    own_words: str
    wording: Wording
    quotes: bool = False  # it ends in someone else's words, which may go on in the lines below
    reply: str | None = None  # if it says that the model replied: what it gives of the reply


def read_sentence(text: str, rules: Rules) -> Sentence:
    spoken = None
    if "len(" in text:
        text = _LENGTH_OF.sub(lambda found: found[1] if "tool" in found[1] else f"{found[1]}_chars", text)
    if ("'" in text or '"' in text or "“" in text) and "{" not in text:
        text, spoken = _without_quotations(text)
    fields, own_words = loose.parse(text, is_quoted)
    if spoken is not None:
        fields[loose.SPOKEN_KEY] = spoken
    wording = Wording(own_words, rules)
    if (announced := _with_reply(text, fields, own_words, wording, rules)) is not None:
        return announced
    if not wording.has(Mark.QUOTE):
        return Sentence(fields, own_words, wording)
    before, after = wording.cut_at(Mark.QUOTE)
    if _MODEL_SPEAKS.match(own_words, len(before)):
        # In "[assistant] finish_reason=stop" it is a tag, and in "[INFO] bot: usage in=900" a logger's name.
        is_logger = header_of(text).end and own_words[len(before) :].partition(":")[0].islower()
        if _PAIR_FIRST.match(after) or (is_logger and ExtractedFields(fields).call.prompt):
            return Sentence(fields, own_words, wording)
        if facts := _TRAILING_FACTS.search(after[-200:]):  # "bot: Good morning! (stop, 900 in / 12 out)"
            before += facts[0]
            return Sentence(loose.parse(before, is_quoted)[0], before, Wording(before, rules), quotes=True)
    return Sentence(loose.parse(before, is_quoted)[0], before, wording, quotes=True)


def _with_reply(
    text: str, fields: loose.Fields, words: str, wording: Wording, rules: Rules
) -> Sentence | None:
    """For a line such as `LLM response (1.2s): Good morning.`"""
    hit, quote = wording.hit(Mark.REPLY), wording.hit(Mark.QUOTE)
    if hit is None or (quote is not None and len(quote.before) + len(quote.words) <= len(hit.before)):
        return None
    lead = hit.before + hit.words.rstrip(" :>")
    opening = _OPENS_REPLY.match(words, len(lead))
    if opening is None:
        return Sentence(fields, words, wording, reply="") if quote is None else None
    own, reply = words[: opening.end()], words[opening.end() :].strip()
    if (
        named := own.rstrip()[-_NAMED_CHARS:]
    ) in text:  # as it was written, before fields were taken out of it
        reply = text.partition(named)[2].strip()
    found = ExtractedFields(fields)
    if _OPENS_FIELDS.match(reply) and (
        found.call.has_ending
        or found.call.prompt
        or found.errors
        or found.call.status
        or len(tallies_in(reply)) > 1
    ):
        return Sentence(fields, words, wording, reply="")
    facts = _TRAILING_FACTS.search(reply[-200:])  # "bot: Good morning! (stop, 900 in / 12 out)"
    after = facts[0] if facts and facts[0][0] != "{" else ""
    own_fields = loose.parse(f"{own.rstrip(' :')} {after}", is_quoted)[
        0
    ]  # without its colon, the label is no field
    return Sentence(own_fields, own + after, Wording(own + after, rules), quotes=True, reply=reply)


def _without_quotations(text: str) -> tuple[str, str | None]:
    """The text without them, and the first of them."""
    quotations = list(_QUOTATION.finditer(text, 0, 4000))
    if not quotations:
        return text, None
    outside = _QUOTATION.sub("", text[:4000]).lower()  # a search that ignores case takes ten times as long
    reports_trouble = _SIGN_OF_TROUBLE.search(outside) or _AT_MOST_A_STATUS.match(outside)
    kept, position, first = [], 0, None
    for quotation in quotations:
        lead = text[position : quotation.start()]
        if not _ends_in_field_name(lead[-40:]) and (not reports_trouble or _SPEECH_VERB.search(lead[-12:])):
            kept.append(_SPEECH_VERB.sub("", lead) if len(lead) < 300 else lead)
            position, first = quotation.end(), quotation[0][1:-1] if first is None else first
    return "".join(kept) + text[position:], first


def _ends_in_field_name(lead: str) -> bool:
    """Then the quotation is a value, which the fields account for. A name that we do not know is only a word."""
    name = _FIELD_NAME.search(lead)
    return name is not None and (name[1] is None or slot_of(name[1]) is not None)
