"""What the breaker shows to people. Every text here is safe to display and to store."""

from enum import StrEnum

from msgspec import Struct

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


class StepResult(Struct, frozen=True):
    step: str  # the step as the plan showed it
    ok: bool
    detail: str = ""
    skipped: bool = False


class Plan(Struct, frozen=True):
    """The exact steps of a reset or an undo, before anyone has agreed to them."""

    steps: tuple[str, ...]  # empty when no reset is configured
    warnings: tuple[str, ...] = ()
    stakes: tuple[str, ...] = ()  # what a reset would lose or keep now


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
