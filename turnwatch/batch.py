"""Read agents' files, and their stored history, once from start to end."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from breaker.settings import BreakerSettings
from collectors.model.events import Event, Kind
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView, SourceState
from collectors.monitor import Monitor
from collectors.sources.runs import wait_for_recorder
from turnwatch.config.model import AgentConfig
from turnwatch.errors import UserError
from turnwatch.history.history import History, OnEvents, Unavailable, completed
from turnwatch.places import state_dir
from turnwatch.registry import AgentRegistry, pick

if TYPE_CHECKING:
    from breaker.circuit import Circuit
    from breaker.views import Protection

Warn = Callable[[str], None]
Progress = Callable[[str, float], None]  # an agent's name, and the share of its files that has been read


class BatchResult(Struct, frozen=True):
    agent: AgentConfig
    view: AgentView
    monitor: Monitor


class BatchReader:
    """With paths, it reads only those. Without, it adds the history, but stores nothing."""

    def __init__(self, registry: AgentRegistry, warn: Warn, progress: Progress | None = None) -> None:
        self._registry, self._warn, self._progress = registry, warn, progress
        self._history = None if registry.paths else History(registry.state, warn)

    def close(self) -> None:
        if self._history is not None:
            self._history.close()

    def agents(self, only: str | None = None, *, also_gone: bool = True) -> list[AgentConfig]:
        """`also_gone` adds those that are left only in the history."""
        agents = self._registry.agents()
        if self._history is not None and also_gone and self._registry.config.discover:
            names = {name for agent in agents for name in (agent.spec.name, agent.spec.former_name)}
            gone = [name for name in self._history.agents() if name not in names]
            agents += [AgentConfig(AgentSpec(name), BreakerSettings()) for name in gone]
        if only is not None:
            agents = [pick(only, agents)]
        return [self._registry.with_journal(agent) for agent in agents]

    def read(
        self,
        agent: AgentConfig,
        on_events: OnEvents | None = None,
        *,
        as_live: bool = False,
        afresh: bool = False,
    ) -> BatchResult:
        """`on_events` gets every event and reading in order. `as_live` adds the live-only incidents.

        `afresh` leaves the history out.
        """
        if agent.spec.records is not None:
            wait_for_recorder(agent.spec.records)
        monitor = self._registry.monitor(agent.spec, on_events) if afresh else self._resumed(agent, on_events)
        with closing(monitor):
            if self._history is not None:
                monitor.add_own_resets(idle_circuit(agent, state=self._registry.state).own_resets())
            while monitor.catch_up(to_end=True):
                if self._progress is not None:
                    self._progress(agent.spec.name, monitor.share_read())
            if self._progress is not None:
                self._progress(agent.spec.name, 1.0)
            if on_events is not None:
                on_events(monitor.recent_events())
            if as_live:
                monitor.go_live(time.time())
            return BatchResult(agent, monitor.view(time.time()), monitor)

    def events_of(self, agent: AgentConfig) -> tuple[list[Event], BatchResult]:
        events: list[Event] = []
        return events, self.read(agent, events.extend)

    def _resumed(self, agent: AgentConfig, on_events: OnEvents | None) -> Monitor:
        if self._history is not None and self._history.is_sound():
            from turnwatch.history.rereading import generation_to_replace

            monitor = self._registry.monitor(agent.spec, on_events)
            new_monitor = partial(self._registry.monitor, agent.spec)
            try:
                if completed(generation_to_replace(self._history, monitor, new_monitor)) is None:
                    self._history.resume(monitor, on_events)
            except Unavailable:
                monitor.close()
            else:
                return monitor
        return self._registry.monitor(agent.spec, on_events)


def idle_circuit(
    agent: AgentConfig,
    *,
    trusted: bool = True,
    read_only: bool = False,
    state: Path | None = None,
    config_file: Path | None = None,
) -> "Circuit":
    """For looking, and for acting by hand. It is never shown an event, so it never trips or alerts."""
    from breaker.circuit import Circuit

    folder = state or state_dir()
    return Circuit(
        agent.spec,
        agent.breaker,
        folder,
        alert=lambda _: None,
        trusted=trusted,
        read_only=read_only,
        config_file=config_file,
    )


def protection_now(agent: AgentConfig, registry: AgentRegistry) -> "Protection":
    from turnwatch.protect.standing import protection_of
    from turnwatch.protect.watchers import live_watchers

    config, now = registry.config, time.time()
    breaker = idle_circuit(agent, trusted=config.trusted, state=registry.state).view()
    return protection_of(agent.spec.name, breaker, config.digest, live_watchers(registry.state, now), now)


def worth_showing(results: Sequence[BatchResult], registry: AgentRegistry) -> list[BatchResult]:
    """A PM2 app or a log with no model call in it is not an agent, unless the config says that it is."""
    configured = {agent.spec.name for agent in registry.config.agents}
    agents = [
        one
        for one in results
        if one.view.name in configured
        or one.agent.spec.records
        or one.view.counts.keys() - {Kind.PROCESS_EXIT}
    ]
    return agents or [one for one in results if one.view.counts]


def source_warnings(results: Sequence[BatchResult], registry: AgentRegistry) -> Iterator[str]:
    """Raises `UserError` if paths were named and none of them could be read."""
    sources = [source for result in results for source in result.view.sources]
    if registry.paths and sources and all(source.state is SourceState.UNREADABLE for source in sources):
        raise UserError(f"Cannot read {sources[0].path}: {sources[0].detail}.")
    shown = {one.view.name for one in worth_showing(results, registry)}
    for result in results:
        for source in result.view.sources:
            is_quiet = source.state is SourceState.EMPTY and (result.view.name in shown or not registry.paths)
            if source.state is not SourceState.OK and not is_quiet:
                yield f"{source.path} is {source.state}: {source.detail}."
    if not shown and any(source.state is SourceState.NOT_UNDERSTOOD for source in sources):
        yield "No model call was found. `turnwatch doctor` shows what was tried, and how to teach it your log."
    elif not shown:
        places = "; ".join(registry.looked_in())
        yield f"No agent was found. Looked in: {places}. `turnwatch doctor` says what was tried."
