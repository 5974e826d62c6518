"""Make one agent of a program and the harness's sessions that it starts, under the program's name."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import structs

from breaker.store import Store
from collectors.discovery.hosts import as_host, has_persons_sessions
from collectors.model.spec import AgentSpec
from turnwatch.config.model import AgentConfig


def joined(program: AgentConfig, sessions: AgentConfig) -> AgentConfig:
    """The config may have a table under either name. The program's wins, where it says something."""
    pairs = zip(structs.astuple(program.spec), structs.astuple(sessions.spec), strict=True)
    spec = as_host(AgentSpec(*(ours or theirs for ours, theirs in pairs)), sessions.spec)
    breaker = max(program.breaker, sessions.breaker, key=lambda one: (one.mode == "armed", bool(one.reset)))
    return AgentConfig(spec, breaker)


def with_breaker_kept(agent: AgentConfig, state: Path, configured: Collection[str]) -> AgentConfig:
    """A lock, a budget and archives that are kept under the former name stay in use."""
    spec = agent.spec
    if spec.former_name is None:
        return agent
    former, own = (Store(state, name).saved_at() for name in (spec.former_name, spec.name))
    if former is None or (own is not None and (own >= former or spec.former_name not in configured)):
        return agent
    return AgentConfig(structs.replace(spec, breaker_name=spec.former_name), agent.breaker)


def left_to_people(
    sessions: AgentSpec, hosts: Sequence[AgentSpec], configured: Collection[str]
) -> AgentSpec | None:
    """A person's own sessions in that folder. They keep its name, unless that now stands for the program."""
    if not has_persons_sessions(sessions):
        return None
    is_taken = sessions.name in configured or any(one.breaker_name == sessions.name for one in hosts)
    name = f"{sessions.name} (interactive)" if is_taken else sessions.name
    return structs.replace(sessions, name=name, started_by="person")
