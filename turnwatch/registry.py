"""Which agents to look at: those in the named paths, else those in the config, and those that are found."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from breaker.settings import BreakerSettings
from collectors.discovery.hosts import Hosts, Program
from collectors.discovery.paths import agents_in, listing_of
from collectors.discovery.runs import agents_of, with_records
from collectors.discovery.under_pm2 import agents_under, find_histories, find_journal, linked_to_pm2
from collectors.harnesses.registry import agents_at, found_in, harness_of, harnesses, usual_agents
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.monitor import Monitor
from collectors.sources.days import days_from
from collectors.sources.paths import expand
from collectors.sources.pm2.home import Pm2Home
from collectors.sources.pm2.names import default_home
from collectors.sources.runs import RUNS, runs_in
from turnwatch.config.model import AgentConfig, Config
from turnwatch.errors import UserError
from turnwatch.history.history import OnEvents
from turnwatch.joining import joined, left_to_people, with_breaker_kept
from turnwatch.places import state_dir


class AgentRegistry:
    def __init__(self, paths: Sequence[Path], config: Config, state: Path | None = None) -> None:
        self.paths, self.config = tuple(paths), config
        self.state = state or state_dir()  # where these agents' history and breakers are kept
        self._homes: dict[Path, Pm2Home] = {}
        self._in_paths: tuple[object, list[AgentSpec]] | None = None
        self._hosts = Hosts()
        self._journals: dict[str, Path] = {}
        self._histories: dict[str, tuple[Path, ...]] = {}

    def agents(self) -> list[AgentConfig]:
        """Cheap enough to ask every few seconds. Journals under PM2 are added by `with_journal`."""
        if self.paths:
            found = self._specs_in_paths()
            configured = self._configured([spec for spec in found if spec.harness and _is_usual(spec)])
            return self._joined([_as_configured(spec, configured) for spec in found], found)
        is_wanted = self.config.discover or any(
            _is_only_a_name(one.spec) or one.spec.pm2 or one.spec.harness for one in self.config.agents
        )
        usual = usual_agents() if is_wanted else []
        configured = self._configured(usual)
        specs = [one.spec for one in configured]
        recorded = agents_of(runs_in(self.state), specs)
        taken = {name for spec in specs + recorded for name in (spec.name, spec.pm2)}
        uncovered = [
            spec for spec in usual if not any(_covers(one, spec) and not one.is_host for one in specs)
        ]
        found = [spec for spec in agents_under(self._home(None)) + uncovered if spec.name not in taken]
        agents = self._joined(
            configured + [AgentConfig(one, BreakerSettings()) for one in recorded + found], usual
        )
        names = {spec.name for spec in specs}
        return [
            one for one in agents if self.config.discover or names & {one.spec.name, one.spec.former_name}
        ]

    def here(self) -> list[AgentConfig]:
        """Those whose own folder this is, or lies in. A person's sessions come last."""
        folder = Path(os.path.realpath(os.curdir))
        places = [
            (Path(os.path.realpath(place)), agent)
            for agent in self.agents()
            for place in dict.fromkeys(filter(None, (agent.spec.workspace, agent.spec.project)))
        ]
        # Everything lies in the home folder, so an agent that runs there has only that folder itself.
        around = [
            (place, agent)
            for place, agent in places
            if place == folder or (folder.is_relative_to(place) and not Path.home().is_relative_to(place))
        ]
        nearest = max((place for place, _ in around), key=lambda place: len(place.parts), default=None)
        agents = {agent.spec.name: agent for place, agent in around if place == nearest}
        return sorted(agents.values(), key=_is_a_persons)

    def meant(self, name: str | None) -> AgentConfig:
        """The one with this name; else the one whose folder this is; else the only one."""
        if name is not None:
            return self.named(name)
        agents = before_people(self.here()) or self.agents()
        if not agents:
            raise UserError(f"No agent was found. Looked in: {'; '.join(self.looked_in())}.")
        if len(agents) > 1:
            names = ", ".join(one_line(one.spec.name) for one in agents)
            raise UserError(f"Say which agent, or run this in its own folder. The agents: {names}.")
        return self.with_journal(agents[0])

    def with_journal(self, agent: AgentConfig, *, search: bool = True) -> AgentConfig:
        """With the journal that was found for it, if any, and with the later days of its dated files."""
        spec = self._with_found_journal(agent.spec, search=search)
        return AgentConfig(spec if self.paths else _with_later_days(spec), agent.breaker)

    def _with_found_journal(self, spec: AgentSpec, *, search: bool) -> AgentSpec:
        """An agent that is known only by its PM2 name may keep a journal in its folder."""
        if spec.journal is not None or spec.logs or spec.harness or spec.pm2 is None:
            return spec
        if search and spec.name not in self._journals:
            home = self._home(spec.pm2_home)
            if found := find_journal(spec, home):
                self._journals[spec.name] = found
            elif not spec.histories:
                self._histories[spec.name] = find_histories(spec, home)
        histories = spec.histories or self._histories.get(spec.name, ())
        return structs.replace(spec, journal=self._journals.get(spec.name), histories=histories)

    def named(self, name: str) -> AgentConfig:
        return self.with_journal(pick(name, self.agents()))

    def script_of(self, spec: AgentSpec) -> Path | None:
        command = self._home(spec.pm2_home).command_of(spec.pm2) if spec.pm2 else ()
        return Path(command[0]) if command else None

    def monitor(self, spec: AgentSpec, on_settled: OnEvents | None = None) -> Monitor:
        return Monitor(spec, self._home(spec.pm2_home) if spec.pm2 else None, on_settled, self.config.rules)

    def looked_in(self) -> tuple[str, ...]:
        if self.paths:
            return tuple(map(str, self.paths))
        config = str(self.config.path) if self.config.path else "./turnwatch.toml (there is none)"
        if not self.config.discover:
            return (config,)
        homes = (f"{harness.title}, in {harness.homes()[0]}" for harness in harnesses())
        return (config, f"PM2, in {default_home()}", f"`turnwatch run`, in {self.state / RUNS}", *homes)

    def _joined(self, agents: list[AgentConfig], found: Sequence[AgentSpec]) -> list[AgentConfig]:
        """`found` has the harnesses' agents under the names that they are found by."""
        named, configured = (
            {one.spec.name: one for one in agents},
            {one.spec.name for one in self.config.agents},
        )
        for sessions in found:
            if not (sessions.harness and sessions.name in named) or named[sessions.name].spec.is_host:
                continue
            specs = [one.spec for one in named.values()]
            host = next((one.name for one in specs if one.is_host and _covers(one, sessions)), None)
            host = host or self._hosts.host_of(sessions, self._programs(specs, named[sessions.name].spec))
            if host is not None:
                both = joined(named[host], named.pop(sessions.name))
                named[host] = both if self.paths else with_breaker_kept(both, self.state, configured)
                if left := left_to_people(sessions, [named[host].spec], configured):
                    named[left.name] = AgentConfig(left, BreakerSettings())
        return list(named.values()) if any(one.spec.former_name for one in named.values()) else agents

    def _programs(self, specs: Sequence[AgentSpec], sessions: AgentSpec) -> list[Program]:
        programs = []
        for spec in specs:
            if not spec.harness and (spec.pm2 or spec.records or self.paths) and not sessions.pm2:
                home = self._home(spec.pm2_home)
                logs = spec.logs or (home.logs_of(spec.pm2) if spec.pm2 else ())
                command = home.command_of(spec.pm2) if spec.pm2 else ()
                folder = spec.workspace if command or spec.records else None
                programs.append(Program(spec.name, folder, tuple(logs), command))
        return programs

    def _configured(self, found: Sequence[AgentSpec]) -> list[AgentConfig]:
        runs = runs_in(self.state) if self.config.agents else {}
        return [
            AgentConfig(
                self._linked(with_records(self._linked(_resolved(one.spec, found)), runs)), one.breaker
            )
            for one in self.config.agents
        ]

    def _home(self, path: Path | None) -> Pm2Home:
        path = path or default_home()
        return self._homes.setdefault(path, Pm2Home(path))

    def _linked(self, spec: AgentSpec) -> AgentSpec:
        return linked_to_pm2(spec, self._home(spec.pm2_home))

    def _specs_in_paths(self) -> list[AgentSpec]:
        of_harnesses, claimed = found_in(self.paths)
        paths = [path for path in self.paths if path not in claimed]
        listing = (listing_of(paths), claimed)
        if self._in_paths is None or self._in_paths[0] != listing:
            self._in_paths = (listing, [self._with_workspace(spec) for spec in agents_in(paths, claimed)])
        others = self._in_paths[1]
        if len(of_harnesses) == len(others) == 1 and others[0].journal in self.paths and not others[0].logs:
            return [
                structs.replace(of_harnesses[0], journal=others[0].journal)
            ]  # the guard's, named beside it
        return of_harnesses + others

    def _with_workspace(self, spec: AgentSpec) -> AgentSpec:
        running = self._home(spec.pm2_home).processes() if spec.pm2 else None
        folder = next((one.cwd for one in running or () if one.name == spec.pm2), None)
        return structs.replace(
            spec, workspace=folder or next((path for path in self.paths if path.is_dir()), None)
        )


def before_people(agents: Sequence[AgentConfig]) -> list[AgentConfig]:
    """Without the sessions that a person began, unless those are all that there is."""
    return [one for one in agents if not _is_a_persons(one)] or list(agents)


def _is_a_persons(agent: AgentConfig) -> bool:
    spec = agent.spec
    return bool(spec.harness) and not (spec.pm2 or spec.is_host or agent.breaker.reset)


def pick(name: str, agents: Sequence[AgentConfig]) -> AgentConfig:
    names = [agent.spec.name for agent in agents]
    former = next((agent for agent in agents if agent.spec.former_name == name and name not in names), None)
    return former or agents[choose(name, names)]


def choose(name: str, names: Sequence[str]) -> int:
    if name in names:
        return names.index(name)
    if not names:
        raise UserError(
            f"There is no agent {one_line(name)}: none was found under PM2, in a config "
            "or in a harness's usual place. "
            "`turnwatch init` writes a config."
        )
    import difflib

    close = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {one_line(close[0])}?" if close else ""
    raise UserError(
        f"There is no agent {one_line(name)}.{hint} The agents: {', '.join(map(one_line, names))}."
    )


def _with_later_days(spec: AgentSpec) -> AgentSpec:
    days = days_from([*spec.logs, *spec.journals[:1]])
    spec = structs.replace(spec, logs=tuple(dict.fromkeys(day for log in spec.logs for day in days[log])))
    if spec.journal is None:
        return spec
    first, *later = days[spec.journal]
    return structs.replace(spec, journal=first, later_journals=tuple(later))


def _is_only_a_name(spec: AgentSpec) -> bool:
    return not (
        spec.logs or spec.journal or spec.histories or spec.harness_home or spec.project
    ) and spec.pm2 in (
        None,
        spec.name,
    )


def _is_usual(spec: AgentSpec) -> bool:
    harness = harness_of(spec)
    return harness is not None and spec.harness_home in harness.homes()


def _resolved(spec: AgentSpec, found: Sequence[AgentSpec]) -> AgentSpec:
    """Fill in what the config leaves out about a harness's agent, from the one that was found."""
    matches = [one for one in found if one.name == spec.name and spec.harness in (None, one.harness)]
    if (harness := harness_of(spec)) is not None and not (matches and _is_only_a_name(spec)):
        homes = [spec.harness_home] if spec.harness_home else harness.homes()
        there = [one for home in homes for one in agents_at(harness, home)]
        matches = [one for one in there if _is_same_place(one.project, spec.project)]
        if not matches:  # it has not run yet, or it stands for every project
            return structs.replace(spec, harness_home=homes[0], workspace=spec.workspace or spec.project)
    elif not matches or not _is_only_a_name(spec):
        return spec
    one = matches[0]
    return structs.replace(
        spec,
        harness=one.harness,
        harness_home=one.harness_home,
        project=one.project,
        workspace=spec.workspace or one.workspace,
        pm2=spec.pm2 if spec.harness else None,
    )


def _is_same_place(first: Path | None, second: Path | None) -> bool:
    if first is None or second is None:
        return first is second
    return first == second or os.path.realpath(first) == os.path.realpath(second)


def _covers(configured: AgentSpec, found: AgentSpec) -> bool:
    return (
        found.harness is not None
        and configured.harness == found.harness
        and _is_same_place(configured.harness_home, found.harness_home)
        and (configured.project is None or configured.project == found.project)
    )


def _as_configured(found: AgentSpec, configured: Sequence[AgentConfig]) -> AgentConfig:
    """The config's settings apply to files that are its agent's own, never to a copy under the same name."""
    for agent in configured:
        spec = agent.spec
        # A reset acts on the agent's newest session, which a named transcript need not be.
        if _covers(spec, found) and spec.project == found.project and not found.transcripts:
            return agent
        is_same_app = found.pm2 is not None and (found.pm2, found.pm2_home) == (spec.pm2, spec.pm2_home)
        if is_same_app or _files(found) & _files(spec):
            files = {
                name: getattr(found, name)
                for name in ("logs", "journal", "histories", "pm2_log", "named_in_logs")
            }
            return AgentConfig(structs.replace(spec, **files), agent.breaker)
    for agent in configured:
        if agent.spec.name == found.name:
            found = structs.replace(
                found,
                context_window=agent.spec.context_window,
                timezone=agent.spec.timezone,
                profile=agent.spec.profile,
            )
    return AgentConfig(found, BreakerSettings())


def _files(spec: AgentSpec) -> set[str]:
    patterns = [*spec.logs, *spec.histories, *filter(None, [spec.journal])]
    return {os.path.realpath(path) for pattern in patterns for path in expand(pattern)}
