"""`protect` from start to end, for the command and the dashboard alike. Everything here may raise `Refusal`."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from breaker.alerts.labels import host_of
from breaker.alerts.outbox import TEST_NOTICE, Outbox, send_test
from breaker.files import cause_of, make_private, shown
from breaker.messages import on_arming
from breaker.reset.failures import StepFailed
from breaker.reset.note import describe_note
from breaker.reset.pm2 import home_of
from breaker.reset.steps import describe
from breaker.settings import Mode, Secret
from breaker.views import Command, Outcome, Protection, ProtectPlan, Refusal, StepResult, Wishes
from collectors.model.phrases import counted
from collectors.model.text import one_line
from turnwatch.batch import BatchReader, idle_circuit, protection_now
from turnwatch.config.document import locate
from turnwatch.config.load import load_config, read_found, shared_config
from turnwatch.config.model import AgentConfig, Config, user_config_path
from turnwatch.config.outside import is_url
from turnwatch.config.save import editable, save_edit
from turnwatch.config.schema import read_config
from turnwatch.errors import UserError
from turnwatch.places import config_dir, state_dir
from turnwatch.protect import saving
from turnwatch.protect.proposal import NoSession, propose, with_named_session
from turnwatch.protect.rehearsal import rehearse
from turnwatch.protect.services import environment_with, installed_services, service_for, watch_command
from turnwatch.protect.watchers import live_watchers
from turnwatch.registry import AgentRegistry

OnStep = Callable[[StepResult], None]
_FIRST_CALL_S = 20.0  # how long an agent that has just been started gets to write its session
_STARTS_WITHIN_S = 30.0
_SETTLES_WITHIN_S = 6.0


class Protecting:
    """Making one works out the plan, and changes nothing."""

    def __init__(self, name: str | None, wishes: Wishes, config_file: Path | None) -> None:
        for option, url in (("--discord", wishes.discord), ("--heartbeat", wishes.heartbeat)):
            if url is not None and not is_url(url.reveal()):
                raise Refusal(f"{option} needs a URL that starts with https://.")
        self._wishes, self._named = wishes, config_file
        with _refusing():
            self._config = saving.config_to_edit(config_file)
            self._path = self._config.path or locate(user_config_path())
            self._study(name)
            edited = saving.armed(editable(self._config), self._agent, self._proposal, wishes)
            saved = read_config(edited, trusted=True)
        self.name = self._agent.spec.name
        self._settings = next(one.breaker for one in saved.agents if one.spec.name == self.name)
        self._service = service_for(wishes.service, home_of(self._agent.spec))

    def plan(self) -> ProtectPlan:
        settings, proposal = self._settings, self._proposal
        steps = [*([describe_note(proposal.notes)] if proposal.notes else []), *map(describe, proposal.steps)]
        when = (
            f"A reset, after {counted(settings.threshold, 'failure')} in a row and "
            f"at most {counted(settings.max_resets_per_hour, 'time')} an hour"
        )
        sections = {
            "What was found": (*proposal.reasons, *filter(None, [on_arming(self._view)])),
            when: tuple(f"{number}. {step}" for number, step in enumerate(steps, 1)),
            "What will be done now": tuple(self._intentions()),
            "Rehearsal": tuple(rehearse(self._agent.spec, settings, self._events, time.time())),
        }
        return ProtectPlan(tuple(sections.items()))

    def run(self, on_step: OnStep) -> Outcome:
        results: list[StepResult] = []

        def tell(step: str, fault: str | None = None) -> None:
            results.append(StepResult(step, fault is None, fault or ""))
            on_step(results[-1])

        with _refusing():
            former_url = saving.kept_url("discord")
            config = self._save()
            tell(f"Saved {shown(self._path)}")
            do_alerts_work = self._test_alerts(config, former_url, tell)
            registry = AgentRegistry((), config)
            agent = registry.named(self.name)
            if (circuit := idle_circuit(agent)).view().mode is not Mode.ARMED:
                circuit.command(Command.ARM)
            if self._service is not None:
                tell("The watcher", self._start_watcher(config))
            protection = protection_now(agent, registry)
            deadline = time.monotonic() + _SETTLES_WITHIN_S * (
                self._service is not None or self._is_watched()
            )
            if not do_alerts_work:
                protection = Protection(False, "It is armed, but its alerts do not get through.")
                deadline = 0.0
            while (not protection.is_protected or protection.needs_dashboard) and time.monotonic() < deadline:
                time.sleep(0.2)
                protection = protection_now(agent, registry)
        is_done = protection.is_protected or self._wishes.service == "none"
        left = self._service.left_to_do() if self._service else "Keep `turnwatch watch` running yourself."
        summary = f"{one_line(self.name)}: {protection.words} {left}"
        return Outcome(is_done and all(one.ok for one in results), summary, tuple(results))

    def _test_alerts(
        self, config: Config, former_url: Secret | None, tell: Callable[[str, str | None], None]
    ) -> bool:
        do_work = True
        for target, (label, fault) in zip(config.alerts, send_test(config.alerts), strict=True):
            if fault and former_url is not None and former_url != target.url == self._wishes.discord:
                saving.keep_url("discord", former_url)
                fault += ". The URL from before stays in use"
            elif fault:  # the watcher keeps trying, and `status` tells of it
                Outbox([target], state_dir()).send(TEST_NOTICE)
                do_work = False
            tell(f"Test alert to {label}", fault)
        return do_work

    def _study(self, name: str | None) -> None:
        deadline = time.monotonic() + _FIRST_CALL_S
        while True:
            registry = self._registry()
            agent = registry.meant(name)
            if not any(one.spec.journal for one in self._config.agents if one.spec.name == agent.spec.name):
                agent = with_named_session(agent, self._wishes)
            self._agent, script = agent, registry.script_of(agent.spec)
            with closing(BatchReader(registry, lambda _: None)) as reader:
                self._events, result = reader.events_of(agent)
            self._view, now = result.view, time.time()
            sharers = [
                one
                for one in registry.agents()
                if one.spec.pm2 and one.spec.workspace == agent.spec.workspace
            ]
            try:
                self._proposal = propose(
                    agent, result.view, self._wishes, now, shares_folder=len(sharers) > 1, script=script
                )
            except NoSession:
                started_at = result.view.process and result.view.process.started_at
                if not started_at or now - started_at > _FIRST_CALL_S or time.monotonic() > deadline:
                    raise
                time.sleep(1)
            else:
                return

    def _registry(self) -> AgentRegistry:
        """Every agent that is found may be protected, and so may one that only this folder's config knows."""
        config = replace(self._config, discover=True)
        here = load_config(None) if self._named is None and saving.hidden_by(self._path) else Config()
        known = {one.spec.name for one in config.agents}
        others = tuple(one for one in here.agents if here.trusted and one.spec.name not in known)
        return AgentRegistry((), replace(config, agents=config.agents + others))

    def _intentions(self) -> Iterator[str]:
        wishes = self._wishes
        seen = "" if self._named else ", which every folder then sees"
        yield f"Arm its breaker in {shown(self._path)}{seen}."
        if not self._named and (other := saving.hidden_by(self._path)):
            yield f"Commands in this folder go on reading {shown(other)}, whose rules and alerts the watcher will lack."
            if saving.also_holding(self._path, self.name) is not None:
                yield "Arm it there too, with the same steps."
        for kind, url in (("discord", wishes.discord), ("heartbeat", wishes.heartbeat)):
            if url is not None:
                yield f"Keep the URL at {host_of(url)} in {shown(saving.url_file(kind))}, which only you can read."
                if saving.kept_url(kind) not in (None, url):
                    yield "It takes the place of the URL that is there now, for every agent."
        yield (
            "Send a test alert."
            if self._config.alerts or wishes.discord
            else "No alerts are set up, so nobody is told. --discord URL adds them."
        )
        if self._is_watched():
            yield "Leave the running watcher to take this up."
        elif self._service is not None:
            yield self._service.describe()
        elif wishes.service != "none":
            yield "Neither PM2, systemd nor launchd answers here, so no watcher is started."

    def _save(self) -> Config:
        for kind, url in (("discord", self._wishes.discord), ("heartbeat", self._wishes.heartbeat)):
            if url is not None:
                saving.keep_url(kind, url)
        save_edit(
            self._config, lambda document: saving.armed(document, self._agent, self._proposal, self._wishes)
        )
        if self._named is None:
            saving.share(self._path)
            if (here := saving.also_holding(self._path, self.name)) is not None:
                save_edit(
                    here, lambda document: saving.armed(document, self._agent, self._proposal, Wishes())
                )
        return read_found(self._path, is_named=True)

    def _is_watched(self) -> bool:
        """By a watcher in the background that follows this config."""
        watchers = (one for one in live_watchers(state_dir(), time.time()) if not one.is_dashboard)
        return any(
            one.config == str(self._path) or (one.config is None and not self._named) for one in watchers
        )

    def _start_watcher(self, config: Config) -> str | None:
        assert self._service is not None
        try:
            if self._is_watched():
                if self._service.is_installed():
                    self._service.keep()
                return None
            make_private(config_dir())
            make_private(state_dir())
            self._service.start(watch_command(self._named), environment_with(config.variables))
        except StepFailed as problem:
            return str(problem)
        deadline = time.monotonic() + _STARTS_WITHIN_S
        while not self._is_watched():
            if time.monotonic() > deadline:
                return "it did not come up; `turnwatch watch` in a terminal shows why"
            time.sleep(0.2)
        return None


class Unprotecting:
    """Takes `protect` back."""

    def __init__(self, name: str | None, config_file: Path | None) -> None:
        with _refusing():
            self._config = config = read_found(
                config_file or shared_config(), is_named=config_file is not None
            )
            agents = AgentRegistry((), config)
            self._agent: AgentConfig = agents.meant(name)
            spec = self._agent.spec
            others = [one for one in agents.agents() if one.spec.name != spec.name]
        self.name = spec.name
        own = (one for one in config.agents if one.spec.name in (spec.name, spec.former_name))
        self._tables = [one.spec.name for one in own if one.breaker.mode is Mode.ARMED]
        self._is_last = all(idle_circuit(one).view().mode is not Mode.ARMED for one in others)
        self._services = installed_services(home_of(spec)) if self._is_last else []

    def plan(self) -> ProtectPlan:
        lines = [
            "Let its breaker only observe. Its steps, its history and its archives stay.",
            *(
                ["Forget the URLs that `protect` was given."]
                if self._is_last and self._config.secret_files
                else []
            ),
            *(["Stop the watcher and remove it, because no other agent is armed."] if self._services else []),
        ]
        return ProtectPlan((("What will be done now", tuple(lines)),))

    def run(self, on_step: OnStep) -> Outcome:
        with _refusing():
            if self._config.path is not None:
                path = save_edit(
                    self._config, lambda one: saving.disarmed(one, self._tables, is_last=self._is_last)
                )
                on_step(StepResult(f"Saved {shown(path)}", True))
                if (here := saving.also_holding(path, self.name)) is not None and here.armed:
                    save_edit(here, lambda one: saving.disarmed(one, [self.name], is_last=False))
                self._agent = AgentRegistry((), saved := read_found(path, is_named=True)).named(self.name)
                for unused in {*self._config.secret_files} - {*saved.secret_files}:
                    unused.unlink(missing_ok=True)
            if (circuit := idle_circuit(self._agent)).view().mode is Mode.ARMED:
                circuit.command(Command.DISARM)
            for service in self._services:
                service.remove()
                on_step(StepResult("Removed the watcher", True))
        return Outcome(True, f"{one_line(self.name)} is no longer protected.")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise Refusal(error.message) from None
    except StepFailed as problem:
        raise Refusal(f"The watcher's supervisor failed: {problem}.") from None
    except OSError as error:
        raise Refusal(
            f"Cannot write {error.filename}: {cause_of(error)}. Check the folder and the disk."
        ) from None
