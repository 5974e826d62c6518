"""Which agents to look at: those in the named paths, else those in the config, else those under PM2."""

import difflib
import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from breaker.settings import BreakerSettings
from collectors.discovery.paths import agents_in, listing_of
from collectors.discovery.under_pm2 import agents_under, find_journal, linked_to_pm2
from collectors.files import expand
from collectors.monitor import Monitor
from collectors.pm2.home import Pm2Home
from collectors.pm2.names import default_home
from collectors.spec import AgentSpec
from collectors.text import one_line
from turnwatch.config.model import AgentConfig, Config
from turnwatch.errors import UserError
from turnwatch.history.history import OnEvents


class Roster:
    def __init__(self, paths: Sequence[Path], config: Config) -> None:
        self.paths, self.config = tuple(paths), config
        self._homes: dict[Path, Pm2Home] = {}
        self._in_paths: tuple[object, list[AgentSpec]] | None = None
        self._journals: dict[str, Path] = {}

    def agents(self) -> list[AgentConfig]:
        """Cheap enough to ask every few seconds. Journals under PM2 are added by `with_journal`."""
        configured = [AgentConfig(self._linked(one.spec), one.breaker) for one in self.config.agents]
        if self.paths:
            return [_as_configured(spec, configured) for spec in self._specs_in_paths()]
        taken = {name for one in configured for name in (one.spec.name, one.spec.pm2)}
        found = agents_under(self._home(None)) if self.config.discover else []
        return configured + [AgentConfig(spec, BreakerSettings()) for spec in found if spec.name not in taken]

    def with_journal(self, agent: AgentConfig, *, search: bool = True) -> AgentConfig:
        """An agent that is known only by its PM2 name may keep a journal in its folder."""
        spec = agent.spec
        if spec.journal is not None or spec.logs or spec.pm2 is None:
            return agent
        if (
            search
            and spec.name not in self._journals
            and (found := find_journal(spec, self._home(spec.pm2_home)))
        ):
            self._journals[spec.name] = found
        return AgentConfig(structs.replace(spec, journal=self._journals.get(spec.name)), agent.breaker)

    def named(self, name: str) -> AgentConfig:
        agents = self.agents()
        return self.with_journal(agents[choose(name, [agent.spec.name for agent in agents])])

    def monitor(self, spec: AgentSpec, on_settled: OnEvents | None = None) -> Monitor:
        return Monitor(spec, self._home(spec.pm2_home) if spec.pm2 else None, on_settled, self.config.rules)

    def looked_in(self) -> tuple[str, ...]:
        if self.paths:
            return tuple(map(str, self.paths))
        config = str(self.config.path) if self.config.path else "./turnwatch.toml (there is none)"
        return (config, f"PM2, in {default_home()}") if self.config.discover else (config,)

    def _home(self, path: Path | None) -> Pm2Home:
        path = path or default_home()
        return self._homes.setdefault(path, Pm2Home(path))

    def _linked(self, spec: AgentSpec) -> AgentSpec:
        return linked_to_pm2(spec, self._home(spec.pm2_home))

    def _specs_in_paths(self) -> list[AgentSpec]:
        listing = listing_of(self.paths)
        if self._in_paths is None or self._in_paths[0] != listing:
            self._in_paths = (listing, [self._with_workspace(spec) for spec in agents_in(self.paths)])
        return self._in_paths[1]

    def _with_workspace(self, spec: AgentSpec) -> AgentSpec:
        running = self._home(spec.pm2_home).processes() if spec.pm2 else None
        folder = next((one.cwd for one in running or () if one.name == spec.pm2), None)
        return structs.replace(
            spec, workspace=folder or next((path for path in self.paths if path.is_dir()), None)
        )


def choose(name: str, names: Sequence[str]) -> int:
    if name in names:
        return names.index(name)
    if not names:
        raise UserError(
            f"There is no agent {one_line(name)}: none was found under PM2 or in a config. "
            "`turnwatch init` writes a config."
        )
    close = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {one_line(close[0])}?" if close else ""
    raise UserError(
        f"There is no agent {one_line(name)}.{hint} The agents: {', '.join(map(one_line, names))}."
    )


def _as_configured(found: AgentSpec, configured: Sequence[AgentConfig]) -> AgentConfig:
    """The config's settings apply to files that are its agent's own, never to a copy under the same name."""
    for agent in configured:
        spec = agent.spec
        is_same_app = found.pm2 is not None and (found.pm2, found.pm2_home) == (spec.pm2, spec.pm2_home)
        if is_same_app or _files(found) & _files(spec):
            files = {name: getattr(found, name) for name in ("logs", "journal", "pm2_log", "named_in_logs")}
            return AgentConfig(structs.replace(spec, **files), agent.breaker)
    for agent in configured:
        if agent.spec.name == found.name:
            found = structs.replace(
                found, context_window=agent.spec.context_window, timezone=agent.spec.timezone
            )
    return AgentConfig(found, BreakerSettings())


def _files(spec: AgentSpec) -> set[str]:
    patterns = [*spec.logs, *filter(None, [spec.journal])]
    return {os.path.realpath(path) for pattern in patterns for path in expand(pattern)}
