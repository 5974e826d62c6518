"""What the config says about resets, the breaker and alerts. Every path is absolute."""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from msgspec import Struct

from collectors.model.events import IncidentKind


class Secret:
    """Text that must not reach a screen, a log or a stored file by accident."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return "[hidden]"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and other._value == self._value

    def __hash__(self) -> int:
        return hash(self._value)


class ArchiveStep(Struct, frozen=True):
    path: Path  # a file, a folder or a glob


class Pm2Step(Struct, frozen=True):
    action: Literal["stop", "start", "restart"]
    name: str


class RunStep(Struct, frozen=True):
    argv: tuple[str, ...]
    cwd: Path
    timeout_s: float = 30.0


class HttpStep(Struct, frozen=True):
    url: Secret
    method: str = "POST"
    body: Secret | None = None
    headers: tuple[tuple[str, Secret], ...] = ()
    timeout_s: float = 10.0


class SignalStep(Struct, frozen=True):
    signal: str  # "SIGUSR1"
    pid_file: Path | None = None  # without one, the agent's PM2 process gets it


class PruneStep(Struct, frozen=True):
    path: Path
    keep_tokens: int


class PresetStep(Struct, frozen=True):
    harness: str  # its name in the registry
    timeout_s: float = 30.0  # how long to wait for a run in progress to end
    server: HttpStep | None = None  # opencode's


Step = ArchiveStep | Pm2Step | RunStep | HttpStep | SignalStep | PruneStep | PresetStep


class Mode(StrEnum):
    OBSERVE = "observe"
    ARMED = "armed"


class BreakerSettings(Struct, frozen=True):
    mode: Mode = Mode.OBSERVE
    threshold: int = 3
    cooldown_s: float = 60.0
    max_resets_per_hour: int = 3
    note: Path | None = None
    reset: tuple[Step, ...] = ()
    trips_on: frozenset[IncidentKind] = frozenset({IncidentKind.REASONING_LOOP, IncidentKind.DEATH_LOOP})
    reset_at: float | None = None  # share of the window, 0 to 1, at which to make a planned reset
    auto_prune: bool = False  # prune the notes when they go over their budget


class AlertTarget(Struct, frozen=True):
    kind: Literal["discord", "slack", "ntfy", "webhook", "run"]
    url: Secret | None = None
    argv: tuple[str, ...] = ()
    cwd: Path | None = None
    headers: tuple[tuple[str, Secret], ...] = ()
