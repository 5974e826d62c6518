"""The harnesses that turnwatch knows, and the agents that they have on this machine."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from msgspec import structs

from collectors.harnesses.harness import Found, Harness
from collectors.health.state import AgentState, HarnessTraits
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line

NAMES = ("claude-code", "codex", "gemini-cli", "hermes", "openclaw", "opencode", "pi")


def harness_named(name: str) -> Harness:
    """`name` is one of `NAMES`."""
    harness: Harness = import_module(_module_of(name)).HARNESS
    return harness


def harness_of(spec: AgentSpec) -> Harness | None:
    return harness_named(spec.harness) if spec.harness else None


def new_state(spec: AgentSpec) -> AgentState:
    """An agent's state before its first event."""
    harness = harness_of(spec)
    return AgentState(
        spec, HarnessTraits(harness.title, harness.hidden, harness.is_always_on) if harness else None
    )


def harnesses() -> Iterator[Harness]:
    return map(harness_named, NAMES)


def usual_agents() -> list[AgentSpec]:
    return _named_apart(
        agent for harness in harnesses() for home in harness.homes() for agent in agents_at(harness, home)
    )


def agents_at(harness: Harness, home: Path) -> list[AgentSpec]:
    with suppress(OSError):  # another user's folder
        return harness.agents_at(home) if harness.is_home(home) else []
    return []


def found_in(paths: Sequence[Path]) -> Found:
    agents: dict[tuple[object, ...], AgentSpec] = {}
    claimed: list[Path] = []
    for path in paths:
        for harness in harnesses():
            # Old OpenClaw transcripts are also pi's: the first to claim a path has it.
            if any(map(path.is_relative_to, claimed)):
                break
            with suppress(OSError):
                found = harness.find_in(path)
                claimed += found.claimed
                for agent in found.agents:
                    key = (agent.name, agent.harness_home, agent.project)
                    agents[key] = _together(agents.get(key, agent), agent)
    return Found(_named_apart(agents.values()), claimed)


def _module_of(name: str) -> str:
    return f"{__package__}.{name.replace('-', '_')}"


def _together(first: AgentSpec, second: AgentSpec) -> AgentSpec:
    """No transcripts means all of them."""
    both = first.transcripts + second.transcripts if first.transcripts and second.transcripts else ()
    return structs.replace(first, transcripts=tuple(dict.fromkeys(both)))


def _named_apart(agents: Iterable[AgentSpec]) -> list[AgentSpec]:
    """Of two projects in folders of one name, the older keeps the short name, and so its history."""
    named: dict[str, AgentSpec] = {}
    for agent in agents:
        places = (one_line(str(place)) for place in (agent.project, agent.harness_home) if place)
        names = (agent.name, *(f"{agent.harness}:{place}" for place in places))
        name = next((name for name in names if name not in named), f"{agent.name} ({len(named)})")
        named[name] = structs.replace(agent, name=name)
    return list(named.values())
