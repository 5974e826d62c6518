"""What the provider said of a failed call, taken from its evidence, which is masked already."""

import re

from collectors.model.events import Event, Kind
from collectors.model.patterns import lazy
from collectors.model.phrases import clock, sentence
from collectors.model.text import one_line
from collectors.model.waits import LENGTH_OF_TIME, seconds_in

_MESSAGE_CHARS = 200
_MESSAGE_FIELD = lazy(
    r"""\bmessage\\?["']?\s?[:=]\s?\\?(["'])((?:(?!\\?\1\s*(?:[,}\]]|$)).){8,})""", re.DOTALL
)
_ERROR_FIELD = lazy(
    r"""\b(?:err(?:or)?|result|summary)["']?\s?[:=]\s?(["'])((?:(?!\1\s*(?:[,}\]]|$)).){8,})"""
)
_INTRODUCTION = lazy(
    r"(?i)(?:error|exception|failed|failure|message|of text;)\w*(?: code)?[^:;\n]{0,30}[:;]\s+|of text; "
)
_STATUS_FIRST = lazy(r"^(?:HTTP )?[45]\d\d\W+")
_IDS = lazy(r"\S*\d\S*")
_YEAR_S = 366 * 86_400
_WAIT = lazy(rf"(?i)(?:again|retry|resets?|wait)[ _-]?(?:in|after|delay)\W{{1,4}}~?({LENGTH_OF_TIME})")
_MOMENT = lazy(
    r"(?i)(?:resets?|again|lifts|renews|access)(?: at| on)? "
    r"((?:\w{3,9} )?\d[\w:/, +-]{0,40}?(?: ?\([\w/ ]+\))?)(?=[.;\"'\\|]|$)"
)
_EPOCH = lazy(r"limit reached\|(\d{10})\b")
_PLACE_IN_HISTORY = lazy(r"(?i)\b(?:messages|contents|input)[.\[]\d|\bitem (?:with id|\W?(?:rs|fc|msg)_)")
_OF_THE_HISTORY = lazy(
    r"(?i)tool[_ ](?:use|result|call)|function[_ ](?:call|response)|signature"
    r"|(?:thinking|reasoning)\W{1,2}(?:block|item|content)"
    r"|image|is blank|non-?(?:empty|whitespace)|must alternate|surrogate"
)
_OF_THE_SETTINGS = lazy(
    r"(?i)\bmodel\b.{0,80}(?:not (?:found|exist|available)|decommissioned|deprecated|no longer)|^model:|no endpoints"
    r"|(?:invalid|unknown|no such|not a valid) model|support|\bparam|unrecognized"
    r"|extra inputs|^invalid (?:value for )?\W\w+\W:"
    r"|\b(?:temperature|top_[pk]|max_\w*tokens|budget_tokens|response_format|tool_choice|tools[.\[]\d|schema)\b"
    r"|api[ _-]?(?:key|version)|organi[sz]ation|account|billing|credit|quota|usage"
    r"|\baccess\b|polic[yi]|permission|region"
)


def message_of(call: Event) -> str | None:
    """The provider's own words, or failing those the harness's."""
    texts = [one.text for one in call.evidence]
    for field in (_MESSAGE_FIELD, _ERROR_FIELD):
        if said := [found[2] for text in texts for found in field.finditer(text)]:
            return one_line(max(said, key=len).replace("\\n", " ").replace("\\", ""), _MESSAGE_CHARS)
    tails = (
        text[ends[-1] :]
        for text in texts
        if (ends := [one.end() for one in _INTRODUCTION.finditer(text, 0, 200)])
    )
    words = max((_STATUS_FIRST.sub("", tail).strip(' "') for tail in tails), key=len, default="")
    return one_line(words, _MESSAGE_CHARS) if " " in words else None


def is_alike(first: Event, second: Event) -> bool:
    """Whether two errors are in the same words, whatever their ids and numbers."""
    ours, theirs = (_IDS.sub("", message_of(one) or "")[:60] for one in (first, second))
    return ours == theirs and first.kind is second.kind


def points_at_history(call: Event) -> bool:
    message = message_of(call) or ""
    is_about_it = _OF_THE_HISTORY.search(message) is not None and not points_at_settings(call)
    return is_about_it or _PLACE_IN_HISTORY.search(message) is not None


def points_at_settings(call: Event) -> bool:
    """A wrong model name or parameter, or the account: a fresh session would fail as well."""
    return call.status == 404 or _OF_THE_SETTINGS.search(message_of(call) or "") is not None


def said_of(call: Event) -> str:
    """Sentences to follow a description of the call, each with a space before it. They quote the log."""
    message = message_of(call) if call.is_error or call.kind in _WITH_A_MESSAGE else None
    lifts = when_it_lifts(call) if call.kind in (Kind.RATE_LIMITED, Kind.QUOTA_EXHAUSTED) else None
    return (f" The error: “{message}”" if message else "") + (f" {sentence(lifts)}." if lifts else "")


def when_it_lifts(call: Event) -> str | None:
    text = " | ".join(one.text for one in call.evidence)
    if epoch := _EPOCH.search(text):
        return f"the limit lifts at {clock(int(epoch[1]), call.time)}"
    if wait := _WAIT.search(text):
        wait_s = seconds_in(wait[1])
        if call.time is None or wait_s > _YEAR_S:
            return f"the limit lifts after {one_line(wait[1].strip(' ,'), 30)}"
        return f"the limit lifts at {clock(call.time + wait_s, call.time, seconds=wait_s < 600)}"
    return f"the limit lifts at {moment[1].strip(' ,')}" if (moment := _MOMENT.search(text)) else None


_WITH_A_MESSAGE = frozenset(
    {Kind.RATE_LIMITED, Kind.QUOTA_EXHAUSTED, Kind.AUTH_ERROR, Kind.PROVIDER_ERROR}
    | {Kind.NETWORK_ERROR, Kind.REQUEST_ERROR, Kind.REFUSED}
)
