"""What an agent says that it is doing between calls."""

from collectors.model.model_names import model_named_in
from collectors.model.patterns import lazy
from collectors.model.views import Activity
from collectors.model.waits import LENGTH_OF_TIME, seconds_in

_REQUEST = lazy(
    rb"(?i)\b(?:requesting|calling|sending|querying|invoking|asking) (?:the |a )?"
    rb"(?:model|llm|completion|request|api|provider|prompt|openai|anthropic|claude|gemini)"
    rb"|\bthinking(?:\.\.\.|\xe2\x80\xa6)|\b(?:llm|model|api)[ _.](?:request|call)[ _.]start"
)
_COMPACTING = lazy(
    rb"(?i)\b(?:compacting|summari[sz]ing|compressing)\b"
    rb"|\b(?:compaction|compression|summari[sz]ation)[ _.](?:start|begin|began|triggered|in progress)"
    rb"|\bstarting (?:context |auto.?)?(?:compaction|compression|summari[sz]ation)"
)
_SLEEPING = lazy(
    rb"(?i)\b(?:sleeping|going to sleep|idle|idling"
    rb"|waiting for (?:a |the |new )?(?:input|message|user|task|work)"
    rb"|next (?:wake|run|tick|heartbeat)|nothing to do|paused)\b"
)
_HOW_LONG = lazy(rf"(?i)\b(?:sleep\w*(?: for)?|idling for|next \w+ in):? ~?({LENGTH_OF_TIME})")
_RETRYING = lazy(rb"(?i)retry|attempt|back.?off")
_CUTS = r"\b(?:popp|trimm|dropp|truncat|prun|evict|remov|discard|clipp|clamp|shorten|archiv)(?:ed|ing)\b"
_CURE = lazy(rf"(?i){_CUTS}|\b(?:resending with|recovering)\b|\bfall(?:ing)? ?back")
_TRIM = lazy(rf"(?i)(?=.*(?:messages|history|conversation|context|archiv\w+ (?:the )?session)\b).*{_CUTS}")
_FALLBACK = lazy(r"(?i)\b(?:falling back|trying (?:the )?(?:next|fallback))\b(?: to (?:the |a )?(\S+))?")
_RECOVERY = lazy(
    r"(?i)\W*(?:(?:retry|fallback)(?: attempt)?(?: \S*\d\S*| model| (?:to|with) \S+){0,2}"
    r" (?:succeeded|(?:was )?successful|worked)|succeeded (?:on|after|with|via) (?:\w+ )?(?:retr|attempt|fallback))"
)
_ROUTINE = lazy(
    r"(?i)err|fail|warn|exception|traceback|sorry|retry|attempt|too long|exceed|overflow"
    r"|\b[45]\d\d\b(?! ?(?:ch|by|tok|ms))"
    r"|wak(?:e|ing)|heartbeat|health|\bping|tick|cycle|poll|sleep|wait|idle|start|load|listen|connect|ready|logged in"
    r"|receiv|incoming|message from|\buser:|processing|thinking|calling|request|exit|shut|stopp|node\.js v"
)


def is_work(text: str) -> bool:
    """Whether a line may tell of something that was got done. A wedged agent also wakes, polls and restarts."""
    return sum(map(str.isalpha, text)) > 3 and _ROUTINE.search(text) is None


def is_cure(text: str) -> bool:
    """Whether it says that the prompt was made smaller, after which the call may well have worked."""
    return _CURE.search(text) is not None


def is_trim(text: str) -> bool:
    return _TRIM.match(text) is not None


def is_fallback(text: str) -> bool:
    """To another model, and not to a stock reply or to polling."""
    if (found := _FALLBACK.search(text)) is None:
        return False
    return found[1] is None or "model" in found[1] or model_named_in(found[1]) is not None


def is_recovery(text: str) -> bool:
    """Of a message without its logger's header. After any other words, it may be some other service's retry."""
    return _RECOVERY.match(text) is not None


def length_of_sleep(line: str) -> float | None:
    """In seconds, from "sleeping for 10 min" or "next wake in 1h 30m"."""
    lengths = () if "until" in line.lower() else _HOW_LONG.finditer(line)
    return max((seconds_in(said[1]) for said in lengths), default=None)


def activity_of(line: bytes) -> Activity | None:
    if _COMPACTING.search(line):
        return Activity.COMPACTING
    if _REQUEST.search(line):
        return Activity.CALLING
    return Activity.SLEEPING if _SLEEPING.search(line) and not _RETRYING.search(line) else None
