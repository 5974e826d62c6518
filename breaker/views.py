"""What the breaker shows to people. Every text here is safe to display and to store."""

from dataclasses import dataclass
from enum import StrEnum

from breaker.settings import Mode, Step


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


@dataclass(frozen=True, slots=True)
class StepResult:
    step: str  # the step as the plan showed it
    ok: bool
    detail: str = ""
    skipped: bool = False


@dataclass(frozen=True, slots=True)
class Plan:
    """The exact steps of a reset or an undo, before anyone has agreed to them."""

    steps: tuple[str, ...]  # empty when no reset is configured
    warnings: tuple[str, ...] = ()
    stakes: tuple[str, ...] = ()  # what a reset would lose or keep now


@dataclass(frozen=True, slots=True)
class Outcome:
    ok: bool
    summary: str
    results: tuple[StepResult, ...] = ()


@dataclass(frozen=True, slots=True)
class Suggestion:
    """Something that a first-time user may want in the reset steps."""

    step: Step
    label: str  # "Archive session.json (412 KB, written 2 min ago)"
    recommended: bool


@dataclass(frozen=True, slots=True)
class Action:
    """A line in the log of actions."""

    time: float
    text: str
    ok: bool = True
    results: tuple[StepResult, ...] = ()


@dataclass(frozen=True, slots=True)
class BreakerView:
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
