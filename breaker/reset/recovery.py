"""Finish or give up a job whose process was killed.

While the agent is still stopped, nothing has changed and the job can go on. Once it runs again it may be
working, so nothing more is taken from it. A command, a request or a signal is never sent a second time.
"""

import contextlib
import time
from collections.abc import Sequence

from msgspec.structs import replace

from breaker.actions import LoggedAction
from breaker.presets.step import preset_named
from breaker.reset import jobs, plans, pm2
from breaker.reset.archive import Archive
from breaker.reset.runner import Runner, Site, may_clear
from breaker.reset.steps import AnyStep, describe, stops
from breaker.settings import BreakerSettings, HttpStep, Pm2Step, PresetStep, RunStep, SignalStep
from breaker.store import Job
from breaker.views import Outcome, Refusal

# We cannot ask whether an agent that a command stopped is still stopped, so we assume it this long.
_STILL_STOPPED_S = 120.0
# A `pm2 stop` outlives the process that started it.
_STOP_IN_FLIGHT_S = 5.0


def recover(site: Site, settings: BreakerSettings, job: Job) -> Outcome:
    """The caller holds the store's `acting` lock."""
    site.store.update(lambda record: record)  # Raises now if what we do could not be recorded.
    site.log.add(LoggedAction(site.clock(), f"Found a half-done {jobs.NOUNS[job.purpose]}.", False, job.id))
    undone = _settled(site, job.undoes) if job.undoes else None
    settings = plans.steps_by_hand(site.spec, settings)
    steps: Sequence[AnyStep] = plans.undo_steps(undone, settings) if undone else settings.reset
    if tuple(map(describe, steps)) != job.steps:
        steps = ()
    archive = _settled(site, job.id) or jobs.archive_for(site, job, steps)
    left = steps[len(job.results) :]
    torn = left[0] if left and job.in_step else None
    if torn is not None and may_clear(torn, archive, worked=True):
        job = replace(job, cleared=True)
    runner = Runner(site, job, archive, lambda result: None)
    obstacle = _obstacle(site, job, left, torn)
    if obstacle and (torn is not None or not job.failed) and len(job.results) < len(job.steps):
        runner.give_up(obstacle, left[0] if left and torn is None else None)
    return jobs.complete(site, runner, archive, steps)


def _settled(site: Site, name: str) -> Archive | None:
    """Whatever goes wrong here, the bytes stay where they are, and the agent must still be started."""
    archive = None
    with contextlib.suppress(Refusal, OSError):
        if archive := Archive.load(site.store.archives / name):
            archive.finish_moves()
    return archive


def _obstacle(site: Site, job: Job, left: Sequence[AnyStep], torn: AnyStep | None) -> str | None:
    """Why the job cannot go on with the steps that are left."""
    is_once_only = isinstance(torn, PresetStep) and not preset_named(torn.harness).repeatable
    if is_once_only or isinstance(torn, RunStep | HttpStep | SignalStep):
        return "turnwatch ended during this step, which may have worked and is not repeated"
    if job.purpose == "prune":
        return "turnwatch ended before it was done"
    # Asked first, because it waits for a stop that would otherwise land after our start.
    stopped = _still_stopped(site, job, torn)
    if not left:
        return "turnwatch ended before it was done, and the steps have changed since"
    only_start_left = job.owes_start and all(
        isinstance(step, Pm2Step) and step.action == "start" for step in left
    )
    if stopped or only_start_left:
        return None
    return "turnwatch ended before it was done, and the agent may have been working since"


def _still_stopped(site: Site, job: Job, torn: AnyStep | None) -> bool:
    if not job.stopped:
        return job.stopped_by_command and abs(site.clock() - job.saved_at) < _STILL_STOPPED_S
    in_flight = torn is not None and stops(torn) and abs(site.clock() - job.saved_at) < _STILL_STOPPED_S
    deadline = time.monotonic() + (_STOP_IN_FLIGHT_S if in_flight else 0)
    while not all(pm2.is_stopped(name, pm2.home_of(site.spec)) for name in job.stopped):
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.1)
    return True
