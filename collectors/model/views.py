"""What is known about one agent at one moment. Frozen, so that equal views need no repaint."""

from enum import Enum, StrEnum, auto

from msgspec import Struct

from collectors.model.events import Event, Incident, Kind, Proof
from collectors.model.makeup import Item, Parts

WARN_SHARE = 0.80
CRITICAL_SHARE = 0.95
RECORDS_ROLE = "records"  # the source that `turnwatch run` writes
MODEL_TABLE = "model table"
BYTES_PER_TOKEN = 4  # for estimates from the size of a file


class Status(StrEnum):
    HEALTHY = "healthy"
    WARNING = "warning"
    CRITICAL = "critical"
    UNKNOWN = "unknown"


class Verdict(Struct, frozen=True):
    """Is it healthy, why not, and what to do."""

    status: Status
    headline: str  # "False reset at 17:57."
    detail: str  # "Three streams were cut (536, 536 and 1,180 reasoning tokens, no finish reason); ..."
    advice: str = ""  # "Retry on a missing finish reason; do not reset."
    incident: Incident | None = None  # the one that it names, open or ended
    is_suspicion: bool = False  # of a wedge for which there is no incident


class ContextView(Struct, frozen=True):
    tokens: int | None = None  # None before the first reading, and after a reset until the next call
    window: int | None = None
    window_source: str | None = None  # "config", "agent's files" or "model table"
    estimated: bool = False  # worked out from the session file's size
    rejected_tokens: int | None = None  # a prompt that was refused since the last good call
    full_in_s: float | None = None  # at the recent rate of growth; None when flat, shrinking or unknown
    full_in_calls: int | None = None
    model: str | None = None
    was_reset: bool = False  # why `tokens` is None
    parts: Parts | None = None
    largest: tuple[Item, ...] = ()

    @property
    def is_window_assumed(self) -> bool:
        return self.window_source == MODEL_TABLE

    @property
    def share(self) -> float | None:
        return self.tokens / self.window if self.tokens is not None and self.window else None


class ContextPoint(Struct, frozen=True, gc=False):
    """A point on the chart. A reset has no tokens."""

    time: float | None
    tokens: int | None


class Streaks(Struct, frozen=True):
    """How many in a row since the last productive call; for exits, how many in ten minutes."""

    overflow: int = 0
    reasoning: int = 0
    cut: int = 0
    resets: int = 0
    exits: int = 0


class ProcessView(Struct, frozen=True):
    state: str  # PM2's word: "online", "stopped", "errored", "waiting restart", ...
    live: bool  # False when this is only the last thing that pm2.log said
    pid: int | None = None
    started_at: float | None = None
    restarts: int | None = None
    memory_bytes: int | None = None
    run_line: str | None = None  # what would start it again under `turnwatch run`


class SourceState(StrEnum):
    OK = "ok"
    EMPTY = "empty"
    MISSING = "missing"
    UNREADABLE = "unreadable"
    NOT_UNDERSTOOD = "not understood"
    DAMAGED = "damaged"  # read, but for the damage


class SourceView(Struct, frozen=True):
    path: str
    role: str  # "log", "journal", "records" or "pm2.log"
    state: SourceState
    detail: str = ""  # the cause and the fix, or what was understood


class NotesView(Struct, frozen=True):
    tokens: int  # estimated from their size
    budget: int | None
    saved_at: float | None


class SessionView(Struct, frozen=True):
    id: str  # as in `Event.session`
    context: ContextView = ContextView()
    calls: int = 0
    last_event: Event | None = None
    subagents: tuple["SessionView", ...] = ()  # newest first


class Sight(Struct, frozen=True):
    """What the files show around the latest failures, and whether they would have shown a good call."""

    shows_success: bool = True
    may_be_buffered: bool = False
    failures_since_work: int | None = None  # since a line of other work; None where there is no such line
    failures_since_recovery: int | None = None  # since the last line that says that a retry worked
    failures_since_trim: int | None = None  # since the first line that says that the history was cut down
    is_falling_back: bool = False  # to another model
    old_failures: int = 0  # those with no time, in a file that had long been quiet at the start


class Activity(Enum):
    """Checkpoints hold these by number, so a new one goes last."""

    CALLING = auto()
    COMPACTING = auto()
    SLEEPING = auto()
    AWAITING = auto()  # a prompt or the tools' results are on record, so a call should be under way
    IN_TOOL = auto()


class StatedActivity(Struct, frozen=True):
    """What the agent said that it was doing. It may be out of date, which `Doing` is not."""

    activity: Activity
    time: float | None
    length_s: float | None = None  # of a sleep


class Doing(Struct, frozen=True):
    activity: Activity
    since: float


class AgentView(Struct, frozen=True):
    name: str
    verdict: Verdict
    context: ContextView = ContextView()
    chart: tuple[ContextPoint, ...] = ()  # oldest first
    events: tuple[Event, ...] = ()  # the newest few thousand, oldest first; the last few may still be revised
    events_before: int = 0  # how many came before `events[0]`
    counts: dict[Kind, int] = {}  # of all events; no zeros
    incidents: tuple[Incident, ...] = ()  # oldest first
    streaks: Streaks = Streaks()
    last_ok: Event | None = None
    last_record_at: float | None = None  # the newest thing that the agent wrote, call or not
    process: ProcessView | None = None  # None when it does not run under PM2, as far as we know
    sources: tuple[SourceView, ...] = ()
    notes: NotesView | None = None
    compacting: bool = False  # the harness has begun to summarise and has not finished
    in_call: bool = False  # a request was announced and has no outcome yet
    doing: Doing | None = None
    reading: float | None = None  # 0 to 1 while the past is still being read
    harness: str | None = None  # its title, such as "Claude Code"
    project: str | None = None
    sessions: tuple[SessionView, ...] = ()  # the recent ones, newest first; none if its files name none
    hidden: frozenset[Kind] = frozenset()  # its harness never records these, so a count of 0 means nothing
    interactive: bool = False  # a person is typing into the current session, or may be
    sight: Sight = Sight()

    @property
    def is_recorded(self) -> bool:
        return any(source.role == RECORDS_ROLE for source in self.sources)

    @property
    def proven(self) -> list[Event]:
        """`events` without the guesses."""
        return [event for event in self.events if event.proof is not Proof.GUESSED]
