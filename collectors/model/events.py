"""The vocabulary: what can happen to a call, and what a run of calls can add up to.

Times are epoch seconds. `None` always means "the sources do not say"; it never stands for zero.
"""

from enum import StrEnum

from msgspec import Struct

from collectors.model.makeup import Item, Makeup


class Kind(StrEnum):
    OK = "ok"
    REASONING_ONLY = "reasoning_only"
    REASONING_EXHAUSTED = "reasoning_exhausted"
    PREMATURE_END = "premature_end"
    EMPTY_RESPONSE = "empty_response"
    TRUNCATED = "truncated"
    CONTEXT_OVERFLOW = "context_overflow"
    RATE_LIMITED = "rate_limited"
    QUOTA_EXHAUSTED = "quota_exhausted"
    AUTH_ERROR = "auth_error"
    PROVIDER_ERROR = "provider_error"
    NETWORK_ERROR = "network_error"
    REQUEST_ERROR = "request_error"
    REFUSED = "refused"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"
    CONTEXT_RESET = "context_reset"
    COMPACTION = "compaction"
    PROCESS_EXIT = "process_exit"
    # A statement of the context's size, window or model. It moves the gauge and is never listed or counted.
    CONTEXT_SAMPLE = "reading"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


# For code that runs once per call: on Python 3.11, `Kind.OK` takes ten times as long as a plain name.
OK, CONTEXT_SAMPLE, CONTEXT_RESET, PROCESS_EXIT = (
    Kind.OK,
    Kind.CONTEXT_SAMPLE,
    Kind.CONTEXT_RESET,
    Kind.PROCESS_EXIT,
)

NOT_CALLS = frozenset({Kind.CONTEXT_RESET, Kind.COMPACTION, Kind.PROCESS_EXIT, Kind.CONTEXT_SAMPLE})
CALLS = frozenset(Kind) - NOT_CALLS
# Only these clear a streak. Passing failures neither add to one nor clear it.
PRODUCTIVE = frozenset({Kind.OK, Kind.TRUNCATED})
FAILED = CALLS - PRODUCTIVE - {Kind.UNKNOWN}
STUCK_THINKING = frozenset({Kind.REASONING_ONLY, Kind.REASONING_EXHAUSTED})


class ResetCause(StrEnum):
    """Why a context was cleared, going by whoever cleared it."""

    STUCK = "stuck"
    FULL = "full"
    REQUESTED = "requested"


class Proof(StrEnum):
    """What an event rests on."""

    OBSERVED = "observed"  # the wire, a known harness's own record, or a journal's columns
    LOGGED = "logged"  # a statement with which a log reports its calls or their errors
    GUESSED = "guessed"  # words alone: it is listed, but never counted


class Evidence(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where an event was seen: a line of a file, or a row of a table."""

    path: str
    text: str  # a short excerpt, secrets masked and control characters removed; may hold newlines
    line: int | None = None
    table: str | None = None
    row: str | None = None

    @property
    def where(self) -> str:
        if self.table == "":  # a JSON document
            return f"{self.path}, item {self.row}"
        if self.table is not None:
            return f"{self.path}, table {self.table}, row {self.row}"
        return self.path if self.line is None else f"{self.path}:{self.line}"

    @property
    def short_where(self) -> str:
        return self.where.removeprefix(self.path.removesuffix(self.path.rpartition("/")[2]))


class Event(Struct, frozen=True, omit_defaults=True, gc=False):
    """One call, reset, compaction or exit, however many lines and rows showed it."""

    kind: Kind
    reason: str  # our own words and numbers; only an exit's last error quotes the log
    time: float | None = None
    turn: int | None = None
    evidence: tuple[Evidence, ...] = ()
    session: str | None = None
    subagent: bool = False
    is_summary: bool = False  # a call made to summarise the context: it clears no streak and moves no gauge
    prompt_tokens: int | None = (
        None  # the whole prompt, cached tokens included; the rejected size on overflow
    )
    output_tokens: int | None = None  # as the source counts them
    reasoning_tokens: int | None = None
    window: int | None = None
    model: str | None = None
    finish_reason: str | None = None
    tool_digest: str | None = None  # equal for two calls that used the same tools with the same results
    by_turnwatch: bool = False  # on a reset: ours, not the harness's
    cause: ResetCause | None = None
    awaits_tool: bool = False  # it asked for a tool, and no result is on record
    status: int | None = None  # HTTP
    last_error: str | None = None  # an uncaught exception logged with it, to explain an exit
    proof: Proof | None = None  # format 1 stored none, and had no guesses
    is_separate: bool = False  # `session` names one of several chats or tasks, and not a run of the process
    output_allowance: int | None = None  # on an overflow: the room that was asked for the reply
    size_is_inferred: bool = False  # only the way a number behaves says that it is the prompt's size
    is_error: bool = False  # on `unknown`: it failed, in words that no rule knows
    reply_digest: str | None = None  # equal for two replies with the same text
    tokens_after: int | None = None  # on a compaction; `prompt_tokens` is the size before it
    tools: tuple[str, ...] | None = None  # the names of those that it asked for
    duration_s: float | None = None
    cached_tokens: int | None = None
    setup: str | None = None  # on the wire: alike for calls with the same tools and the same sort of prompt
    answered_digest: str | None = None  # on the wire, where a tool's result shows only in the next request
    makeup: Makeup | None = None  # on the wire, where the whole prompt is seen
    added: tuple[Item, ...] | None = None  # elsewhere: what came into the context with this call
    cost_usd: float | None = None  # as the agent's own files state it
    reasoning_is_inferred: bool = False  # it spent tokens and shows no text, and nothing more is on record
    revises: bool = False  # live: this call was announced before, as another kind. Never stored

    @property
    def has_failed(self) -> bool:
        return self.is_error or self.kind in FAILED

    @property
    def repeat_digest(self) -> str | None:
        """Equal for two calls in a row that get nowhere with their tools."""
        return self.tool_digest or (self.answered_digest if self.awaits_tool else None)

    @property
    def is_guess(self) -> bool:
        return self.proof is Proof.GUESSED


class IncidentKind(StrEnum):
    FALSE_RESET = "false_reset"
    REASONING_LOOP = "reasoning_loop"
    DEATH_LOOP = "death_loop"
    RESET_LOOP = "reset_loop"
    CRASH_LOOP = "crash_loop"
    TOOL_LOOP = "tool_loop"
    COMPACTION_LOOP = "compaction_loop"
    POISONED_SESSION = "poisoned_session"
    OUTAGE = "outage"
    RUNAWAY = "runaway"
    STALL = "stall"
    NOTES_OVERFLOW = "notes_overflow"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


class Incident(Struct, frozen=True):
    """One episode. `kind`, `session` and `number` together identify it while turnwatch runs."""

    kind: IncidentKind
    number: int  # 1 for the agent's first incident of this kind
    start: float | None
    summary: str  # our own words and numbers; only an error's message quotes the log
    advice: str
    open: bool = True
    end: float | None = None  # also None for an ended incident in a log without times
    session: str | None = None
    events: tuple[Event, ...] = ()  # the ones that opened it
    doubt: str | None = None  # why an open loop is only suspected

    @property
    def title(self) -> str:
        return f"Suspected {self.kind.words}" if self.doubt else self.kind.words.capitalize()
