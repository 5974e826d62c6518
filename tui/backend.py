"""All that the dashboard asks of whatever feeds it."""

from collections.abc import Callable, Sequence
from typing import Protocol, runtime_checkable

from msgspec import Struct

from breaker.settings import Step
from breaker.views import Command, Move, Outcome, Plan, ProtectPlan, Snapshot, StepResult, Suggestion, Wishes
from collectors.health.reset_history import Handover
from collectors.model.events import Event
from collectors.model.lesson import Figure, Lesson, Preview
from collectors.model.turn import Turn


class LogTail(Struct, frozen=True):
    path: str
    lines: tuple[str, ...]  # safe to display
    problem: str | None = None
    reached: int | None = None  # in a replay, how many of the lines had been written by then


class Recalled(Struct, frozen=True):
    """What is known of an event besides its evidence. The turn's texts are raw."""

    handover: Handover | None = None  # of a reset
    turn: Turn | None = None  # a call's own; for a reset, the last good one before it
    remark: str = ""  # why there is no turn


class Backend(Protocol):
    """Any method may block, so the dashboard calls it from a worker. Actions may raise `Refusal`."""

    def start(self, publish: Callable[[Snapshot], None]) -> None:
        """Call `publish` from another thread: soon, on every change, and when the minute turns."""

    def stop(self) -> None: ...

    def raw_logs(self, agent: str) -> Sequence[LogTail]:
        """The end of each of the agent's log files; in a replay, the part around the playhead."""

    def recall(self, agent: str, event: Event) -> Recalled: ...

    def search_turns(self, agent: str, text: str, limit: int) -> Sequence[Turn]:
        """The latest that hold the text, oldest first."""

    def handovers(self, agent: str) -> Sequence[Handover]:
        """Of the resets so far, oldest first."""

    def reset_impact(self, agent: str) -> Sequence[str]:
        """What a reset would lose or keep now."""

    def replay(self, agent: str, at: Event | None) -> "Replay":
        """Of every agent, to open on this one. It must not block: the reading begins at its `start`."""

    def plan_reset(self, agent: str) -> Plan: ...

    def reset(self, agent: str, on_step: Callable[[StepResult], None]) -> Outcome: ...

    def plan_undo(self, agent: str) -> Plan: ...

    def undo(self, agent: str, on_step: Callable[[StepResult], None]) -> Outcome: ...

    def suggest_steps(self, agent: str) -> Sequence[Suggestion]:
        """In the order in which they would run."""

    def save_steps(self, agent: str, chosen: Sequence[Step], also_archive: str = "") -> str:
        """Save the steps, with a path that the user typed, and return the config file's path."""

    def command(self, agent: str, command: Command, pause_s: float = 0.0) -> str:
        """Return what happened, in a sentence."""

    def figures_in(self, line: str) -> Sequence[Figure]:
        """The numbers in a line of a log that may be the prompt's size."""

    def preview_lesson(self, agent: str, lesson: Lesson) -> Preview: ...

    def teach(self, agent: str, lesson: Lesson) -> str:
        """Save it in the agent's profile, and return the config file's path."""

    def plan_protection(self, agent: str, wishes: Wishes) -> ProtectPlan: ...

    def protect(self, agent: str, wishes: Wishes, on_step: Callable[[StepResult], None]) -> Outcome: ...

    def describe_config(self) -> Sequence[str]:
        """What the untrusted config would run and where it would send alerts."""

    def trust_config(self) -> None: ...


@runtime_checkable
class Replay(Backend, Protocol):
    """A backend over the past. It refuses every action. Each move also makes `agent` the one to show."""

    def steer(self, agent: str, move: Move) -> None:
        """It does not block, so that moves are made in the order of their keys."""

    def seek_within(self, agent: str, first_share: float, last_share: float) -> None:
        """To this part of the agent's span. It does not block."""

    def go_to(self, agent: str, text: str) -> None:
        """To a time or a turn, as typed. Raises `Refusal`."""
