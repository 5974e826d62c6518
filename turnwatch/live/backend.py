"""The engine as the dashboard sees it."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from msgspec.structs import replace

from breaker.messages import on_arming
from breaker.settings import ArchiveStep, Pm2Step, Step
from breaker.views import (
    Command,
    Outcome,
    Plan,
    ProtectPlan,
    Refusal,
    Snapshot,
    StepResult,
    Suggestion,
    Wishes,
)
from collectors.handover.reset_impact import reset_impact_of
from collectors.handover.words import stakes_lines
from collectors.model.events import Event
from collectors.model.lesson import Figure, Lesson, Preview
from collectors.model.spec import AgentSpec
from collectors.profiles.rules import Rules
from collectors.sources.logfile import last_lines
from tui.backend import LogTail, Replay
from turnwatch.batch import BatchReader
from turnwatch.config.load import load_config
from turnwatch.errors import UserError
from turnwatch.live.engine import Engine
from turnwatch.registry import AgentRegistry
from turnwatch.replay.recall import Recall

if TYPE_CHECKING:
    from turnwatch.protect.flow import Protecting

OnStep = Callable[[StepResult], None]
_OPENING_S = 0.25


class LiveBackend(Recall):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._publishers: SimpleQueue[Callable[[Snapshot], None]] = SimpleQueue()
        self._is_open = threading.Event()
        self._thread = threading.Thread(target=self._run, name="engine")

    def open(self) -> None:
        """Begin to read, before the screen is loaded. `stop` must follow.

        It waits a moment, because two busy threads take longer than one after the other.
        """
        self._thread.start()
        self._is_open.wait(_OPENING_S)

    def start(self, publish: Callable[[Snapshot], None]) -> None:
        self._publishers.put(publish)
        if self._thread.ident is None:
            self._thread.start()

    def stop(self) -> None:
        self._engine.stop()
        self._publishers.put(lambda _: None)
        if self._thread.ident is not None:
            self._thread.join()

    def _run(self) -> None:
        self._engine.open()
        self._is_open.set()
        self._engine.run(self._publishers.get(), lambda *_: None)

    def raw_logs(self, agent: str) -> Sequence[LogTail]:
        return [_tail_of(path) for path in self._engine.watched[agent].monitor.raw_logs()]

    def reset_impact(self, agent: str) -> Sequence[str]:
        return stakes_lines(reset_impact_of(self._spec(agent), time.time()))

    def replay(self, agent: str, at: Event | None) -> Replay:
        from turnwatch.replay import recordings
        from turnwatch.replay.backend import ReplayBackend
        from turnwatch.replay.targets import place_of

        watched = self._engine.watched
        agents = [watched[name].agent for name in sorted(watched, key=lambda name: name != agent)]
        load = partial(recordings.watched, self._own_roster(), agents, lambda name: watched[name].view)
        return ReplayBackend(list(watched), load, partial(place_of, at))

    def plan_reset(self, agent: str) -> Plan:
        return self._engine.watched[agent].circuit.plan_reset(configured_only=True)

    def reset(self, agent: str, on_step: OnStep) -> Outcome:
        watched = self._engine.watched[agent]
        try:
            return watched.circuit.reset(watched.view, on_step)
        finally:
            self._engine.wake()

    def plan_undo(self, agent: str) -> Plan:
        return self._engine.watched[agent].circuit.plan_undo()

    def undo(self, agent: str, on_step: OnStep) -> Outcome:
        try:
            return self._engine.watched[agent].circuit.undo(on_step)
        finally:
            self._engine.wake()

    def suggest_steps(self, agent: str) -> Sequence[Suggestion]:
        from breaker.reset.suggest import suggest_steps

        return suggest_steps(self._spec(agent), self._engine.watched[agent].view)

    def save_steps(self, agent: str, chosen: Sequence[Step], also_archive: str = "") -> str:
        from turnwatch.config.save import save_steps

        if self._engine.options.read_only:
            raise Refusal("This turnwatch is read-only. Start it without --read-only to save steps.")
        spec, steps = self._spec(agent), list(chosen)
        if typed := also_archive.strip():
            # Before the agent is started again.
            at = next((at for at, step in enumerate(steps) if _is_start(step)), len(steps))
            steps.insert(at, ArchiveStep((spec.workspace or Path.cwd()) / Path(typed).expanduser()))
        path = save_steps(self._engine.registry.config, spec, steps)
        self._reload(path)
        return str(path)

    def command(self, agent: str, command: Command, pause_s: float = 0.0) -> str:
        try:
            watched = self._engine.watched[agent]
            said = watched.circuit.command(command, pause_s)
            return f"{said} {on_arming(watched.view) or ''}".strip() if command is Command.ARM else said
        finally:
            self._engine.wake()

    def figures_in(self, line: str) -> Sequence[Figure]:
        from turnwatch import teaching

        return teaching.figures_in(line)

    def preview_lesson(self, agent: str, lesson: Lesson) -> Preview:
        from turnwatch import teaching

        return teaching.preview(self._own_roster(), self._spec(agent), lesson)

    def teach(self, agent: str, lesson: Lesson) -> str:
        from turnwatch import teaching

        is_demo = (
            self._engine.follower is None
        )  # whose config must leave no approval in the real state folder
        path = teaching.teach(self._own_roster(), self._spec(agent), lesson, approve=not is_demo)
        self._reload(path)
        return str(path)

    def plan_protection(self, agent: str, wishes: Wishes) -> ProtectPlan:
        from turnwatch.protect.proposal import Undecided

        try:
            return self._protecting(agent, wishes).plan()
        except Undecided as question:
            return ProtectPlan(question=question.what, choices=question.choices)

    def protect(self, agent: str, wishes: Wishes, on_step: OnStep) -> Outcome:
        return self._protecting(agent, wishes).run(on_step)

    def _protecting(self, agent: str, wishes: Wishes) -> "Protecting":
        from turnwatch.protect.flow import Protecting

        if (follower := self._engine.follower) is None:
            raise Refusal(
                "The demo's agents are not real, so it starts no watcher. `turnwatch protect` does."
            )
        if self._engine.registry.paths:
            raise Refusal(
                "These files were named, and may be copies. Start turnwatch with no PATH to protect an agent."
            )
        return Protecting(agent, wishes, follower.named)

    def describe_config(self) -> Sequence[str]:
        from turnwatch.config import trust

        return trust.describe(self._engine.registry.config)

    def trust_config(self) -> None:
        from turnwatch.config import trust

        config = self._engine.registry.config
        try:
            trust.trust(config)
        except UserError as error:
            raise Refusal(error.message) from None
        self._engine.use_config(replace(config, trusted=True))

    def _spec(self, agent: str) -> AgentSpec:
        return self._engine.watched[agent].agent.spec

    def _rules(self, agent: str) -> Rules:
        return self._engine.registry.config.rules

    def _recording(self, agent: str) -> tuple[Sequence[Event], int]:
        """The live view lists only the newest events, and none of the readings."""
        from turnwatch.replay import recordings

        watched = self._engine.watched[agent]
        with closing(BatchReader(self._own_roster(), self._engine.notify)) as reader:
            read, _ = reader.events_of(watched.agent)
        events = recordings.as_seen(read, watched.view)
        return events, len(events)

    def _own_roster(self) -> AgentRegistry:
        """The engine's belongs to its thread."""
        registry = self._engine.registry
        return AgentRegistry(registry.paths, registry.config, self._engine.options.state_dir)

    def _reload(self, path: Path) -> None:
        try:
            self._engine.use_config(load_config(path))
        except UserError as error:
            raise Refusal(error.message) from None


def _is_start(step: Step) -> bool:
    return isinstance(step, Pm2Step) and step.action != "stop"


def _tail_of(path: Path) -> LogTail:
    try:
        return LogTail(str(path), tuple(last_lines(path)))
    except OSError as error:
        return LogTail(str(path), (), f"It cannot be read: {error.strerror}.")
