"""What all processes agree on about one agent's breaker, and every way in which that changes.

closed ── trip ──▶ open ── steps end ──▶ half_open ── a good call ──▶ closed
a trip that the budget cannot pay for ──▶ locked ── a person releases it ──▶ closed
"""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from breaker.settings import BreakerSettings, Mode
from breaker.views import Command, Phase

HOUR_S = 3600.0


class Effect(StrEnum):
    """What the calls since a reset have shown."""

    AWAITED = "awaited"
    FAILING = "failing"
    WORKING = "working"
    UNWATCHED = "unwatched"  # an undo, or a reset that cleared nothing: there is nothing to verify


class Reset(Struct, frozen=True):
    """A reset or an undo of ours. Strikes start again after either."""

    id: str
    began_at: float
    ended_at: float | None = None
    automatic: bool = False
    effect: Effect = Effect.AWAITED
    session: str | None = None
    bystanders: tuple[str | None, ...] = ()  # other sessions, whose calls do not verify it
    tokens_before: int | None = None
    last_stamp: float | None = None  # of the last call before it, on the log's own clock
    zone_error_s: float | None = 0.0  # how far the log's clock is ahead of ours; None if they are unrelated
    misfired: bool = False  # it failed, and cleared nothing
    cooling_before: float | None = None  # when the cooldown before it began


class State(Struct, frozen=True):
    locked_at: float | None = None
    trips: tuple[float, ...] = ()  # when we reset by ourselves
    futile: int = 0  # how many of those had no good call after them
    last: Reset | None = None
    woke_tokens: int | None = None  # the first good call's prompt after the last reset
    paused_until: float | None = None
    mode: Mode | None = None  # set by a command
    mode_over: Mode | None = None  # what the config said then; the command lapses when that changes
    mode_set_at: float | None = None
    pruned_at: float | None = None
    pruned_tokens: int | None = None  # the notes' size at that attempt

    @property
    def phase(self) -> Phase:
        if self.last is not None and self.last.ended_at is None:
            return Phase.OPEN
        if self.locked_at is not None:
            return Phase.LOCKED
        if self.last is not None and self.last.effect in (Effect.AWAITED, Effect.FAILING):
            return Phase.HALF_OPEN
        return Phase.CLOSED

    @property
    def mode_command(self) -> tuple[object, ...]:
        """Differs after each `arm` or `disarm`."""
        return self.mode, self.mode_over, self.mode_set_at

    def mode_under(self, settings: BreakerSettings) -> Mode:
        return self.mode if self.mode and self.mode_over is settings.mode else settings.mode

    def trips_this_hour(self, now: float) -> tuple[float, ...]:
        """When the clock is set back, the trips that are now in the future still count."""
        return tuple(moment for moment in self.trips if now - moment < HOUR_S)

    def pause_end(self, now: float) -> float | None:
        return self.paused_until if self.paused_until is not None and now < self.paused_until else None

    @property
    def cooling_since(self) -> float | None:
        """A person's misfire starts no cooldown. Our own does, or we would spin on the failing step."""
        last = self.last
        if last is None:
            return None
        return last.cooling_before if last.misfired and not last.automatic else last.ended_at

    def cooldown_end(self, settings: BreakerSettings, now: float) -> float | None:
        since = self.cooling_since
        if since is None or abs(now - since) >= settings.cooldown_s:
            return None
        return since + settings.cooldown_s


def begin_reset(state: State, reset: Reset) -> State:
    """Only what we do by ourselves is paid from the budget."""
    state = replace(state, last=replace(reset, cooling_before=state.cooling_since), woke_tokens=None)
    if not reset.automatic:
        return state
    trips = (*state.trips_this_hour(reset.began_at), reset.began_at)
    return replace(state, trips=trips, futile=state.futile + 1)


def end_reset(state: State, now: float, *, cleared: bool, misfired: bool = False) -> State:
    if state.last is None or state.last.ended_at is not None:
        return state
    effect = Effect.AWAITED if cleared else Effect.UNWATCHED
    return replace(state, last=replace(state.last, ended_at=now, effect=effect, misfired=misfired))


def record_effect(state: State, effect: Effect, tokens: int | None) -> State:
    if state.last is None:
        return state
    woke_tokens = None if state.last.effect is Effect.UNWATCHED else tokens
    state = replace(state, last=replace(state.last, effect=effect))
    return replace(state, futile=0, woke_tokens=woke_tokens) if effect is Effect.WORKING else state


def lock(state: State, now: float) -> State:
    return replace(state, locked_at=now)


def obey(state: State, command: Command, settings: BreakerSettings, now: float, pause_s: float) -> State:
    match command:
        case Command.ARM | Command.DISARM:
            mode = Mode.ARMED if command is Command.ARM else Mode.OBSERVE
            return replace(state, mode=mode, mode_over=settings.mode, mode_set_at=now)
        case Command.PAUSE:
            return replace(state, paused_until=now + pause_s)
        case Command.RESUME:
            return replace(state, paused_until=None)
        case Command.RELEASE if state.locked_at is None:
            return state
        case Command.RELEASE:
            last = state.last
            if last is not None and last.ended_at is not None and last.effect is not Effect.WORKING:
                last = replace(last, effect=Effect.UNWATCHED)
            return replace(state, locked_at=None, trips=(), futile=0, last=last)
