"""Whom and what an event's lines name. Failures with different subjects need not share a conversation."""

from collectors.model.events import Event, Proof
from collectors.model.model_names import model_named_in
from collectors.model.patterns import lazy

_READ_CHARS = 300
_PARTY = lazy(
    r"(?<![\w:/.])(?!user[\"']?: ?[\"']?\w+[^\w\"',])"  # that is what the user said
    r"(user|chat|channel|room|guild|customer|tenant|jid)(?:[ _-]?id)?"
    r"(?:[\"']?[:=] ?[\"']?(?!null|none)([\w./@+-]+)|[ #]+(-?\d+)\b)"
)
_JOB = lazy(r"\b(?:(?:key|file|url)(?:[ _-]?id)?|job)[\"']?[:=] ?[\"']?(?:https?:)?[\w./@+-]+")
_MENTION = lazy(
    r"(?<![\w&])#[a-z][\w-]+|\b(?:from|for) @\w+|[\w-]+\.(?:pdf|txt|md|docx?|csv|html?|epub)\b|\[\d+/\d{1,6}\]"
    r"|https?://[\w./-]+: "
)
_NUMBERED = lazy(
    r"(?i)\b([a-z][a-z_]+)(?:\"?[:=] ?\"?|[ -]#?|#)(\d+)\b(?![.:-]\d| ?(?:m?s|sec|min|tok|char|byte|kb|mess|%))"
)
# What goes on counting while one conversation fails. Any other number that changes may be that of a job.
_OF_ONE_CONVERSATION = lazy(
    r"(?i)turn|wake|cycle|tick|step|iter|round|loop|beat|run|attempt|try|tries|call|req|fail|err|strike|streak|consec"
    r"|message|msg|update|event|history|token|size|len|count|pid|line|time|lat|dur|elapsed|ms$|^ts$|level|status|code|http"
    r"|seq|index|port|mem|rss|sleep|wait|delay|back|next|^(?:id|in|of|at|after|is|was|got|with|than|long|to|about|now|given|limit|context|ctx|prompt|input)$"
)


def subjects_of(event: Event) -> set[str]:
    """The chats, people and jobs. A journal's record holds the conversation too, so only its fields count."""
    text = "\n".join(_texts_of(event))
    named = {*parties_of(event), *_JOB.findall(text)}
    if event.proof is Proof.OBSERVED:
        return named
    numbered = (found[0] for found in _NUMBERED.finditer(text) if not _OF_ONE_CONVERSATION.search(found[1]))
    return {*named, *_MENTION.findall(text), *numbered}


def parties_of(event: Event) -> set[str]:
    """The chats and people alone."""
    named = (found for text in _texts_of(event) for found in _PARTY.finditer(text))
    return {f"{found[1]} {found[2] or found[3]}" for found in named}


def model_of(call: Event) -> str | None:
    """As in "gpt-4o failed, trying the next", where it is no field."""
    return call.model or next(filter(None, map(model_named_in, _texts_of(call))), None)


def each_has_its_own(ours: set[str], theirs: set[str]) -> bool:
    return bool(ours - theirs and theirs - ours)


def _texts_of(event: Event) -> list[str]:
    return [one.text[:_READ_CHARS].lower() for one in event.evidence]
