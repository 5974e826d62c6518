"""What a profile can say about a template: the lines, objects or rows that one statement of a program writes."""

from enum import StrEnum

from msgspec import Struct

from collectors.model.events import Kind


class Role(StrEnum):
    CALL = "call"  # one for each call; it went well unless its fields or words say otherwise
    REPLY = "reply"  # a reply came: a call, unless another template shows the same calls
    PART = "part"  # adds to a call, and is none by itself
    ERROR = "error"  # a call failed; the rules find the cause in its words
    REQUEST = "request"  # a call begins, so what follows is not about the one before
    RESET = "reset"
    COMPACTION = "compaction"
    SIZE = "size"  # states the size of the context or the window
    TOTAL = "total"  # sums many calls, so it is neither a call nor the gauge
    OTHER_SERVICE = (
        "other_service"  # a request to something else; an error with its status is not the model's
    )
    QUOTATION = "quotation"  # someone else's words
    NOISE = "noise"


class Joins(StrEnum):
    """Which of its neighbours a record can be about the same call as."""

    PREVIOUS = "previous"  # the one before, if they are close and agree
    NEXT = "next"
    RUN = "run"  # all those with this setting that stand together, with nothing between
    NONE = "none"  # it begins a call, to which later records may add


class ProfileEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """One entry of a shipped profile or of the user's. It has `template`, `pattern` or `where`."""

    role: Role
    id: str = ""
    template: str | None = None  # as `doctor` prints it
    pattern: str | None = None  # RE2; its named groups are all that is read of the line
    where: dict[str, str | bool] = {}  # fields by dotted path; `true` is any value but an empty one
    at: str | None = None  # the path of the object to read, in place of the whole record
    slots: dict[str, str] = {}  # what a field holds, by its name
    sets: dict[str, str | int] = {}  # what every such record means, though it does not say so
    kind: Kind | None = None  # the outcome, where the rules find none
    joins: Joins = Joins.PREVIOUS
    totals: bool = False  # its token counts run on from call to call
    never_cut: bool = False  # its finish reason is empty on good calls too
    matches: tuple[str, ...] = ()
    ignores: tuple[str, ...] = ()
