"""Carry a job through its steps. Whatever fails, an agent that we stopped is started again."""

import contextlib
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from breaker.actions import ActionLog, Cleared, LoggedAction
from breaker.machine.timing import stamp_for
from breaker.reset import pm2
from breaker.reset.archive import Archive
from breaker.reset.failures import NotTried, StepFailed, Unanswered
from breaker.reset.steps import AnyStep, carry_out, describe, starts, stops
from breaker.settings import ArchiveStep, Pm2Step, PruneStep
from breaker.store import Job, Store
from breaker.views import Refusal, StepResult
from collectors.model.phrases import sentence
from collectors.model.spec import AgentSpec

OnStep = Callable[[StepResult], None]


class Site(Struct, frozen=True):
    """One agent, and where we keep what we do to it."""

    spec: AgentSpec
    store: Store
    log: ActionLog
    clock: Callable[[], float]
    config_file: Path | None = None


class Runner:
    """The caller holds the store's `acting` lock and has saved the job."""

    def __init__(self, site: Site, job: Job, archive: Archive, on_step: OnStep) -> None:
        self.job = job
        self._site = site
        self._archive = archive
        self._on_step = on_step
        self._reset = site.store.read().state.last if job.purpose == "reset" else None
        self._announced = False
        self._pm2_home = pm2.home_of(site.spec)
        self.ended_at: float | None = None  # of the last step, without the wait to see the agent stay up
        self.interruption: BaseException | None = None  # for the caller to raise when the job is closed

    def run(self, steps: Sequence[AnyStep]) -> None:
        """Go on from the first step that has no result."""
        for step in steps[len(self.job.results) :]:
            if not self.job.failed or (starts(step) and self.job.owes_start):
                self._attempt(step)
            else:
                self._record(StepResult(describe(step), False, "an earlier step failed", skipped=True))
        if self.job.failed:
            for name in self.job.stopped:
                self._attempt(Pm2Step("start", name))
        elif self.job.purpose == "reset" and "errored" in self.states_while_down():
            why = 'PM2 has given up on it, and no step starts it; add { pm2 = "start" } to the steps'
            self._record(StepResult("See that the agent is running", False, why))
        if self.job.cleared:
            self._announce(self._site.clock())

    def states_while_down(self) -> set[str]:
        """PM2's words for those of the agent's processes that it will not start by itself."""
        names = filter(None, {self._site.spec.pm2, *self.job.stopped})
        processes = (one for name in names for one in pm2.known_instances(name, self._pm2_home))
        return {process.state for process in processes if pm2.is_down(process)}

    def give_up(self, why: str, untried: AnyStep | None) -> None:
        """Fail the next step, unless it has not been tried and starts an agent that we stopped."""
        if untried is not None and starts(untried) and self.job.stopped_by_command:
            self._attempt(untried)
        if len(self.job.results) < len(self.job.steps):
            self._record(StepResult(self.job.steps[len(self.job.results)], False, why))

    def _record(self, result: StepResult) -> None:
        self.job = replace(self.job, results=(*self.job.results, result), in_step=False)
        # If this cannot be saved, neither can the start of the next step, which then fails.
        with contextlib.suppress(Refusal):
            self._save()
        self.show(result)

    def show(self, result: StepResult) -> None:
        """A closed terminal must not stop a reset half way."""
        with contextlib.suppress(Exception):
            self._on_step(result)

    def _attempt(self, step: AnyStep) -> None:
        before, began_at, ok = self.job, self._site.clock(), False
        try:
            self._begin(step)
            detail = self._carry_out(step)
        except NotTried as failure:
            self.job, detail = replace(before, cleared=self.job.cleared), str(failure)
        except (StepFailed, Refusal) as failure:
            self._note_effect(step, worked=isinstance(failure, Unanswered))
            detail = str(failure)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            self._note_effect(step, worked=True)
            if isinstance(error, Exception):
                detail = f"an unexpected {type(error).__name__}"
            else:
                self.interruption, detail = error, "it was interrupted"
        else:
            ok = True
            self._note_effect(step, worked=True)
            if starts(step):
                self._note_started(step)
        self._record(StepResult(describe(step), ok, detail))
        if self.job.cleared and not self.job.owes_start:
            self._announce(began_at)

    def _carry_out(self, step: AnyStep) -> str:
        site, job, self.ended_at = self._site, self.job, None
        session = self._reset.session if self._reset else None
        is_between = not (isinstance(step, Pm2Step) or starts(step))
        with pm2.kept_stopped(job.stopped if is_between else (), self._pm2_home):
            detail = carry_out(step, site.spec, self._archive, site.store.state_dir, session, job.unwatched)
        if starts(step):
            self.ended_at = site.clock()
            if isinstance(step, Pm2Step):
                pm2.confirm_running(step.name, self._pm2_home)
        return detail

    def _begin(self, step: AnyStep) -> None:
        if starts(step) and self.job.cleared and self.job.owes_start:
            # Let the second turn, so that even whole-second stamps tell the old calls from the new.
            now = self._site.clock()
            time.sleep(math.ceil(now) - now)
            self._announce(math.ceil(now))
        elif starts(step) and not self.job.failed:
            # A restart is announced before it runs, so first rule out that it cannot run at all.
            if isinstance(step, Pm2Step):
                pm2.check(step, self._pm2_home)
            self.job = replace(self.job, cleared=True)
            self._announce(self._site.clock())
        # A restart that fails may have got as far as stopping.
        if isinstance(step, Pm2Step) and step.name not in self.job.stopped:
            self.job = replace(self.job, stopped=(*self.job.stopped, step.name))
            if any(process.watches_folder for process in pm2.known_instances(step.name, self._pm2_home)):
                self.job = replace(self.job, unwatched=(*self.job.unwatched, step.name))
        elif not isinstance(step, Pm2Step) and stops(step):
            self.job = replace(self.job, stopped_by_command=True)
        self.job = replace(self.job, in_step=True)
        try:
            self._save()
        except Refusal as refusal:
            if not starts(step):
                raise NotTried(str(refusal)) from None

    def _note_effect(self, step: AnyStep, *, worked: bool) -> None:
        self.job = replace(
            self.job, cleared=self.job.cleared or may_clear(step, self._archive, worked=worked)
        )

    def _note_started(self, step: AnyStep) -> None:
        started = step.name if isinstance(step, Pm2Step) else None
        stopped = tuple(name for name in self.job.stopped if name != started)
        self.job = replace(self.job, stopped=stopped, stopped_by_command=False)

    def _save(self) -> None:
        self.job = replace(self.job, saved_at=self._site.clock())
        self._site.store.update(lambda record: replace(record, job=self.job))

    def _announce(self, moment: float) -> None:
        if self._reset is None or self._announced:
            return
        self._announced = True
        job, reset = self.job, self._reset
        cleared = Cleared(stamp_for(reset, moment), f"by turnwatch: {job.reason}", job.cause, reset.session)
        self._site.log.add(
            LoggedAction(self._site.clock(), sentence(cleared.reason), job=job.id, cleared=cleared)
        )


def may_clear(step: AnyStep, archive: Archive, *, worked: bool) -> bool:
    if isinstance(step, ArchiveStep):
        return bool(archive.held())
    return worked and not (stops(step) or starts(step) or isinstance(step, PruneStep))
