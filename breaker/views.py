"""What the dashboard, the metrics and `watch` are shown. Every text here is safe to display and to store."""

from enum import Enum, IntEnum, StrEnum, auto
from typing import Literal

from msgspec import Struct

from breaker.settings import Mode, Secret, Step
from collectors.model.views import AgentView


class Refusal(Exception):
    """An action was not taken. The message names the cause and the fix."""


class Phase(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half_open"
    LOCKED = "locked"


class Command(StrEnum):
    ARM = "arm"
    DISARM = "disarm"
    PAUSE = "pause"
    RESUME = "resume"
    RELEASE = "release"


class StepResult(Struct, frozen=True):
    step: str  # the step as the plan showed it
    ok: bool
    detail: str = ""
    skipped: bool = False


class Plan(Struct, frozen=True):
    """The exact steps of a reset or an undo, before anyone has agreed to them."""

    steps: tuple[str, ...]  # empty when no reset is configured
    warnings: tuple[str, ...] = ()
    reset_impact: tuple[str, ...] = ()  # what a reset would lose or keep now


class Outcome(Struct, frozen=True):
    ok: bool
    summary: str
    results: tuple[StepResult, ...] = ()


class Suggestion(Struct, frozen=True):
    """Something that a first-time user may want in the reset steps."""

    step: Step
    label: str  # "Archive session.json (412 KB, written 2 min ago)"
    recommended: bool


class Action(Struct, frozen=True):
    """A line in the log of actions."""

    time: float
    text: str
    ok: bool = True
    results: tuple[StepResult, ...] = ()


class BreakerView(Struct, frozen=True):
    phase: Phase = Phase.CLOSED
    mode: Mode = Mode.OBSERVE
    threshold: int = 3
    overflow_strikes: int = 0
    reasoning_strikes: int = 0
    resets_this_hour: int = 0
    max_resets_per_hour: int = 3
    paused_until: float | None = None
    cooldown_until: float | None = None
    has_steps: bool = False
    can_undo: bool = False
    hindrance: str | None = None  # why it cannot act even if armed: read-only, untrusted config, no steps
    actions: tuple[Action, ...] = ()  # the latest, oldest first
    did_not_help: bool = False  # the calls since its last reset have failed too
    tripped_at: float | None = (
        None  # when its last reset began, if it made that by itself and it did not misfire
    )

    @property
    def why_blocked(self) -> str | None:
        """Why it cannot act, if it is locked, or is armed and hindered. A pause or observing is no block."""
        if self.phase is Phase.LOCKED:
            why = (
                self.hindrance or "Put the cause right, then run `turnwatch breaker release` for this agent."
            )
            return f"The breaker is locked, so it cannot act. {why}"
        if self.mode is Mode.ARMED and self.hindrance:
            return f"The breaker is armed, but cannot act. {self.hindrance}"
        return None


class Protection(Struct, frozen=True):
    """Whether a loop would be ended now, with nobody looking."""

    is_protected: bool
    why: str
    needs_dashboard: bool = False  # nothing else is watching

    @property
    def words(self) -> str:
        return f"{'Protected' if self.is_protected else 'Not protected'}. {self.why}"


class ProtectPlan(Struct, frozen=True):
    """What `protect` would do; or, while there is a question, the files to choose from."""

    sections: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each with its heading
    question: Literal["session", "notes"] | None = None
    choices: tuple[tuple[str, str], ...] = ()  # each a path, and what speaks for it


class Wishes(Struct, frozen=True):
    """What the user tells `protect`."""

    discord: Secret | None = None
    heartbeat: Secret | None = None
    session: str | None = None
    notes: str | None = None
    service: str | None = None


class Feature(IntEnum):
    """What a stretch of the timeline holds. Where several share a column, the highest shows."""

    IDLE = 0
    CALLS = 1
    FAILURE = 2
    RESET = 3
    TRIP = 4  # the breaker would have acted
    INCIDENT = 5


class Move(Enum):
    STAY = auto()  # look at another agent, at the same moment
    PLAY_OR_PAUSE = auto()
    PAUSE = auto()
    FASTER = auto()
    SLOWER = auto()
    SKIP_IDLE_OR_NOT = auto()
    NEXT_CALL = auto()
    PREVIOUS_CALL = auto()
    LEAP_ON = auto()
    LEAP_BACK = auto()
    NEXT_LANDMARK = auto()
    PREVIOUS_LANDMARK = auto()
    START = auto()
    END = auto()


class Playhead(Struct, frozen=True):
    agent: str  # the one whose recording the rest describes
    share: float  # of its span, 0 to 1
    time: float | None  # None where the recording has no times
    start: float | None
    end: float | None
    seen: int  # events so far
    total: int
    features: tuple[Feature, ...]  # of equal stretches of the span
    playing: bool
    speed: int
    skips_idle: bool


SPEEDS = (1, 10, 60, 600, 3600)
# Where there are no times, this speed plays one event a second.
USUAL_SPEED = 60


class Feed(Struct, frozen=True):
    """What the source of the snapshots can do, and what the screen calls things. By default, the live one."""

    follows: bool = True  # more is being written, so lists keep to their end and logs are read again
    sees_the_machine: bool = True  # it can look at PM2, the notes and the workspace as they are now
    simulates_breaker: bool = False  # the breaker's view is what an armed one would have done
    refusal: str | None = None  # why no action can be asked of it


RECORDING = Feed(
    follows=False,
    sees_the_machine=False,
    simulates_breaker=True,
    refusal="This is a replay: it never acts. Use the live screen for that.",
)


class AgentSnapshot(Struct, frozen=True):
    view: AgentView
    breaker: BreakerView
    protection: Protection | None = None  # a recording has none


class Snapshot(Struct, frozen=True):
    now: float  # widgets take the time from here, never from the clock
    agents: tuple[AgentSnapshot, ...]
    badge: str = "LIVE"  # or "DEMO", or "REPLAY"
    read_only: bool = False
    looked_in: tuple[str, ...] = ()  # for the empty state
    untrusted_config: str | None = None  # the path of a config that was only found
    notices: tuple[str, ...] = ()  # trouble that belongs to no agent, or a hint; each is shown once
    feed: Feed = Feed()
    playhead: Playhead | None = None  # where time can be steered
    loading: tuple[str, float] | None = None  # whose recording is being read, and the share that is done
