"""Tell a program that reports a failure from a text that only speaks of one.

`wake failed: Prompt is too long` reports. `I fixed the Prompt is too long bug.` does not.
"""

from collectors.model.events import FAILED, Kind
from collectors.model.patterns import lazy
from collectors.profiles.record import Record, header_of
from collectors.profiles.wording import Hit

_ERROR_FORM = lazy(
    r"(?i)(?<![a-z])(?:err|fail|fatal|retr(?:y|ies)|attempt|giving up|gave up)|error|exception"
    r"|(?<![\w.,:#])[45]\d\d(?![\w.,%])|[❌💥✖✕✗]"
)
_WARNING = lazy(r"(?i)\bwarn|⚠")
_OPENS_WITH_ERROR = lazy(r"(?i)\W*(?:[\w.]+ ){0,3}?[\w.]*(?:error|exception|failed)\b|\W*[45]\d\d\b")
APOLOGY = lazy(r"(?i)\W*(?:i'?m )?(?:sorry|oops|apolog|an error|something went wrong|error\b(?! \w+ \w))")
_LABEL_OF_AN_ERROR = lazy(
    r"(?i)\W*(?:(?:[\w.]+ ){0,2}?[\w.]*(?:error|exception|failed)(?:(?: [\w.]+){0,5}:|\]|\W+[45]\d\d)|[45]\d\d\b)"
)
_APOLOGY_FOR_AN_ERROR = lazy(r"(?i)[^.]{0,60}?(?:error|exception|wrong)(?:[^.]{0,30}:|\]|\W+[45]\d\d)")
_MARKDOWN = lazy(r"\s*(?:[-*>•] |#+ |#\w+ |\| |\d{1,2}[.)] )")
_PERSON = lazy(r"\b(?:I|[Mm]y|me|[Ww]e)\b")
_CLAUSE_END = lazy(r"""[:;,|\])>→—!"“=.(]|(?:^| )['-]| and | but | so """)
_QUOTED = lazy(r"""(?:^|\W)["“]([^"“”]*)$""")
_WORD = lazy(r"[^\W\d_]{2,}")
_STALE = lazy(
    r"(?i)(?:last|previous|prev)_?(?:err|fail)\w*\W*(?:message\W*)?$|\b(?:minute|hour|day|week)s? ago\b|yesterday"
)
_NAMES_THE_CONVERSATION = lazy(r"(?i)context|session|conversation|history|transcript|messages|chat|thread")
_MAKES_A_TOPIC = lazy(r"(?i)\b(?:for|about|against|has) $")  # "checking for context overflow"
_WORDS_BEFORE = 3
_WORDS_AROUND_IN_QUOTES = 3
_SENTENCE_WORDS = 5


def is_doubtful(hit: Hit, kind: Kind, record: Record, trouble: int, *, is_own_check: bool) -> bool:
    """`trouble` is the line's level: 1 for a warning, 2 for an error."""
    if hit.rule.is_own:
        return False
    lead = hit.before[header_of(hit.before).end :]
    is_error = trouble == 2 or _ERROR_FORM.search(lead + hit.words) is not None
    if record.setting.in_quote and not is_error:
        return True
    if not (trouble or record.is_stamped or record.fields) and _is_prose(lead, hit.words + hit.after):
        return True
    if kind is Kind.CONTEXT_RESET:
        return not (is_error or trouble or _NAMES_THE_CONVERSATION.search(hit.words))
    if quoted := _QUOTED.search(lead):
        return not _is_all_of(quoted[1], hit.after.partition('"')[0], is_error=is_error)
    if is_error or kind is Kind.COMPACTION:
        return False
    if kind is Kind.CONTEXT_OVERFLOW and is_own_check:
        return True
    is_warning = trouble or _WARNING.search(lead) or _ERROR_FORM.search(hit.after)
    is_mere_topic = kind in FAILED and _MAKES_A_TOPIC.search(lead) is not None
    return not is_warning and (
        is_mere_topic or len(_WORD.findall(_CLAUSE_END.split(lead)[-1])) > _WORDS_BEFORE
    )


def is_recalled(hit: Hit) -> bool:
    """As in a status line that goes on showing the last error, or a digest of old ones."""
    return not hit.rule.is_own and _STALE.search(hit.before) is not None


def is_only_an_error(hit: Hit) -> bool:
    """Of what stands where a reply would. Some libraries put the provider's error there."""
    if opens_as_an_error(hit.before + hit.words):
        return APOLOGY.match(hit.before) is not None or not _PERSON.search(hit.before)
    return _is_alone(hit.before, hit.after)


def opens_as_an_error(reply: str) -> bool:
    """As "API Error: …" and "Sorry, I hit an error: …" do. "That error means…" is the model's own."""
    lead = _APOLOGY_FOR_AN_ERROR if APOLOGY.match(reply) else _LABEL_OF_AN_ERROR
    return lead.match(reply) is not None


def names_the_conversation(text: str) -> bool:
    return _NAMES_THE_CONVERSATION.search(text) is not None


def _is_all_of(before: str, after: str, *, is_error: bool) -> bool:
    if _PERSON.search(before):
        return False
    return is_error or _OPENS_WITH_ERROR.match(before) is not None or _is_alone(before, after)


def _is_alone(before: str, after: str) -> bool:
    return (
        len(_WORD.findall(before)) <= 1
        and len(_WORD.findall(_CLAUSE_END.split(after)[0])) < _WORDS_AROUND_IN_QUOTES - 1
    )


def _is_prose(lead: str, rest: str) -> bool:
    """Of a line that no logger wrote."""
    if _MARKDOWN.match(lead):
        return True
    text = (lead + rest).strip()
    if _OPENS_WITH_ERROR.match(text) or text[:1] == "[" or (":" in lead and _ERROR_FORM.search(lead)):
        return False
    is_sentence = text[:1].isupper() and text[-1:] in ".?" and not text.endswith("...")
    is_long = len(text.split()) >= _SENTENCE_WORDS
    return _PERSON.search(lead) is not None or (is_sentence and is_long and bool(lead) and ":" not in lead)
