"""Where a replay stands, and the ways to move it."""

from enum import Enum, IntEnum, auto

from msgspec import Struct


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
