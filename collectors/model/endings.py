"""Every provider's finish reasons, and the few things that they can mean."""

from enum import IntEnum, auto
from functools import lru_cache


class Ending(IntEnum):  # a plain Enum is slow to hash
    NORMAL = auto()
    TOOL = auto()
    LIMIT = auto()
    BLOCKED = auto()
    OVERFLOW = auto()
    CANCELLED = auto()
    FAULT = auto()
    OTHER = auto()  # the provider did finish, for a reason that it does not give
    NEVER_ARRIVED = auto()


# Finish reasons of every provider, in lower case without separators. The lists are open: see `ending_of`.
_FINISH_REASONS = {
    Ending.NORMAL: "stop endturn stopsequence complete completed eos eostoken finished done pauseturn "
    "steered compaction word",
    Ending.TOOL: "tooluse toolcalls toolcall functioncall",
    Ending.LIMIT: "length maxtokens maxoutputtokens modellength continuation maxmessages "
    "reasoningdeadlineexceeded limit repetition",
    Ending.BLOCKED: "contentfilter contentfiltered refusal safety recitation language blocklist spii "
    "prohibitedcontent escalation modelarmor puplimiteddisabled guardrailintervened imagesafety "
    "imageprohibitedcontent imagerecitation sensitive jailbreak blocked",
    Ending.OVERFLOW: "modelcontextwindowexceeded",
    Ending.CANCELLED: "aborted abort cancelled canceled interrupted",
    Ending.FAULT: "error failed malformedfunctioncall unexpectedtoolcall toomanytoolcalls malformedresponse "
    "missingthoughtsignature malformedmodeloutput malformedtooluse schemaenforcementfailed servertimeout "
    "insufficientsystemresource networkerror noimage imageother",
    # What SDKs put in the field while they wait for a reason that never comes.
    Ending.NEVER_ARRIVED: "unknown other finishreasonunspecified unspecified",
}


_ENDINGS = {word: ending for ending, words in _FINISH_REASONS.items() for word in words.split()}


ENDED_WELL = frozenset({Ending.NORMAL, Ending.TOOL})


@lru_cache(maxsize=256)
def ending_of(finish: str) -> Ending | None:
    """None for a reason that we do not know."""
    word = finish.rpartition(".")[2]  # FinishReason.STOP
    if word == "OTHER":  # Gemini's own word; in lower case it is the AI SDK's placeholder
        return Ending.OTHER
    return _ENDINGS.get("".join(filter(str.isalpha, word.lower())))
