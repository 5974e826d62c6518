"""A config that has been read and checked."""

from pathlib import Path

from msgspec import Struct

from breaker.settings import AlertTarget, BreakerSettings, Mode, Secret
from collectors.model.spec import AgentSpec
from collectors.profiles.rules import Rule, Rules, rules_with
from turnwatch.places import config_dir

FILE_NAME = "turnwatch.toml"
HISTORY_DAYS = 90.0


def user_config_path() -> Path:
    return config_dir() / FILE_NAME


def default_link() -> Path:
    """`protect` makes it, to a config in an agent's folder that every other folder is to see."""
    return config_dir() / "default"


class AgentConfig(Struct, frozen=True):
    spec: AgentSpec
    breaker: BreakerSettings


class Config(Struct, frozen=True):
    """With no arguments, what a user who has no config file gets."""

    path: Path | None = None
    trusted: bool = True
    agents: tuple[AgentConfig, ...] = ()
    alerts: tuple[AlertTarget, ...] = ()
    heartbeat: Secret | None = None
    history_days: float = HISTORY_DAYS
    own_rules: tuple[Rule, ...] = ()
    rules_off: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()
    discover: bool = True  # also show the agents that turnwatch finds by itself
    digest: str = ""  # of the bytes that were loaded; this is what `trust` approves
    variables: tuple[str, ...] = ()  # every NAME of an `env:NAME`, set or not
    secret_files: tuple[Path, ...] = ()  # likewise, of a `file:PATH`
    unusable_alerts: int = 0  # those whose URL or header is not set here

    @property
    def rules(self) -> Rules:
        return rules_with(self.own_rules, self.rules_off)

    @property
    def armed(self) -> bool:
        return any(agent.breaker.mode is Mode.ARMED for agent in self.agents)
