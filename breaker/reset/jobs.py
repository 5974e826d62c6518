"""Begin and close a reset, an undo or a pruning. The caller holds the store's `acting` lock throughout."""

import contextlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from breaker.actions import LOSS, LoggedAction
from breaker.files import shown
from breaker.machine.causes import Cause
from breaker.machine.state import Reset, State, begin_reset, end_reset
from breaker.reset import note, plans
from breaker.reset.archive import Archive, Manifest, Purpose, archive_names, number_of
from breaker.reset.matching import located
from breaker.reset.prune import files_of, size_in_tokens
from breaker.reset.runner import OnStep, Runner, Site
from breaker.reset.steps import AnyStep, describe, stops
from breaker.settings import ArchiveStep, BreakerSettings, Pm2Step, PruneStep
from breaker.store import Job, SharedState
from breaker.views import Outcome, Refusal
from collectors.handover.losses import Loss, Sizes, losses_between, sizes_of
from collectors.handover.words import loss_text
from collectors.model.deadline import within_or_none

NOUNS = {"reset": "reset", "prune": "pruning", "undo": "undo"}
_MEASURING_S = 2.0


def reset(
    site: Site,
    settings: BreakerSettings,
    cause: Cause,
    intent: Reset,
    on_step: OnStep,
    alert: Callable[[Job], None] | None = None,
) -> Outcome:
    """The intent, the note, the alert, the steps. `intent` gets its id here."""
    steps = settings.reset
    if not steps:
        raise Refusal("No reset steps are configured. Choose them in the dashboard (r), or in the config.")
    job = replace(_new_job(site, "reset", cause.words, steps), cause=cause.reset_cause)
    archive = _begin(site, job, steps, lambda state: begin_reset(state, replace(intent, id=job.id)))
    runner = Runner(site, job, archive, on_step)
    if settings.note:
        moves = any(isinstance(step, ArchiveStep | PruneStep) for step in steps)
        folder = archive.folder if moves else None
        text = note.compose(
            site.spec.name,
            intent.began_at,
            cause.words,
            cause.last_good_turn,
            folder,
            site.config_file,
            number_of(job.id),
        )
        result = note.leave_note(settings.note, text)
        runner.job = replace(job, note=result)
        runner.show(result)
    if alert:
        alert(job)
    before = _sizes(site)
    outcome = complete(site, runner, archive, steps)
    after = _sizes(site)
    if before is None or after is None:
        return outcome
    said = [
        _record_loss(site, loss, archive, steps) for loss in losses_between(before, after, intent.began_at)
    ]
    return Outcome(outcome.ok, " ".join([outcome.summary, *said]), outcome.results)


def _sizes(site: Site) -> Sizes | None:
    return within_or_none(_MEASURING_S, lambda: sizes_of(site.spec))


def _record_loss(site: Site, loss: Loss, archive: Archive, steps: Sequence[AnyStep]) -> str:
    path = located(loss.path)
    is_pruned = any(isinstance(step, PruneStep) and located(step.path) == path for step in steps)
    originals = (located(Path(item.original)) for item in archive.held())
    is_held = any(path.is_relative_to(one) or one.is_relative_to(path) for one in originals)
    text = loss_text(loss, ("prune" if is_pruned else "archive") if is_held else None)
    site.log.add(LoggedAction(site.clock(), text, is_held, LOSS))
    return text


def undo(site: Site, settings: BreakerSettings, on_step: OnStep) -> Outcome:
    undone = plans.archive_to_undo(site.store.archives)
    steps = plans.undo_steps(undone, settings)
    job = replace(_new_job(site, "undo", "a person asked for it", steps), undoes=undone.folder.name)
    archive = _begin(site, job, steps, lambda state: begin_reset(state, Reset(job.id, job.saved_at)))
    return complete(site, Runner(site, job, archive, on_step), archive, steps)


def prune(site: Site, reason: str, on_step: OnStep) -> Outcome:
    steps = plans.pruning(site.spec)
    job = _new_job(site, "prune", reason, steps)
    archive = _begin(site, job, steps, lambda state: state)
    outcome = complete(site, Runner(site, job, archive, on_step), archive, steps)
    tokens = sum(map(size_in_tokens, files_of(site.spec.notes)))
    if outcome.ok and tokens > (site.spec.notes_budget or 0):
        summary = f"The notes are still over their budget, at about {tokens:,} tokens. Shorten them by hand."
        site.log.add(LoggedAction(site.clock(), summary, ok=False, job=job.id))
        return Outcome(False, summary, outcome.results)
    return outcome


def archive_for(site: Site, job: Job, steps: Sequence[AnyStep]) -> Archive:
    manifest = Manifest(
        agent=site.spec.name,
        purpose=job.purpose,
        time=job.saved_at,
        pm2=tuple(dict.fromkeys(step.name for step in steps if isinstance(step, Pm2Step))),
        stopped_by_command=any(stops(step) and not isinstance(step, Pm2Step) for step in steps),
    )
    return Archive(site.store.archives / job.id, manifest)


def complete(site: Site, runner: Runner, archive: Archive, steps: Sequence[AnyStep]) -> Outcome:
    """Run what is left of the job, and close it."""
    runner.run(steps)
    job = runner.job
    summary = _summary(job, archive, is_down=job.purpose == "reset" and bool(runner.states_while_down()))
    outcome = Outcome(not job.failed, summary, (job.note, *job.results) if job.note else job.results)
    site.log.add(LoggedAction(site.clock(), outcome.summary, outcome.ok, job.id, outcome.results))

    def close(record: SharedState) -> SharedState:
        is_reset = job.purpose == "reset"
        misfired = is_reset and job.failed and not job.cleared
        ended_at = runner.ended_at or site.clock()
        state = end_reset(record.state, ended_at, cleared=is_reset and job.cleared, misfired=misfired)
        return replace(record, job=None, state=state)

    # If this fails, the job is closed as a half-done one when the folder can be written again.
    with contextlib.suppress(Refusal):
        site.store.update(close)
    if runner.interruption:
        raise runner.interruption
    return outcome


def _new_job(site: Site, purpose: Purpose, reason: str, steps: Sequence[AnyStep]) -> Job:
    now = site.clock()
    number = 1 + max([site.store.read().jobs, *(number for number, _ in archive_names(site.store.archives))])
    name = f"{number:04}-{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{purpose}"
    return Job(name, purpose, reason, tuple(map(describe, steps)), now)


def _begin(site: Site, job: Job, steps: Sequence[AnyStep], change: Callable[[State], State]) -> Archive:
    site.store.update(
        lambda record: replace(record, state=change(record.state), jobs=record.jobs + 1, job=job)
    )
    site.log.add(LoggedAction(job.saved_at, f"Began the {NOUNS[job.purpose]}: {job.reason}.", job=job.id))
    return archive_for(site, job, steps)


def _summary(job: Job, archive: Archive, *, is_down: bool) -> str:
    noun = NOUNS[job.purpose]
    failure = next((result for result in job.results if not result.ok), None)
    parts = [f"The {noun} is done."]
    if failure:
        parts = [f"The {noun} failed at “{failure.step}”: {failure.detail.rstrip('.')}."]
    elif is_down or job.stopped_by_command:
        parts = [
            f"The {noun}'s steps have run, but none is known to have started the agent: see that it runs."
        ]
    if failure and job.owes_start:
        parts.append("The agent may still be stopped: start it by hand.")
    if archive.held():
        what = "What had taken the old files' place is" if job.purpose == "undo" else "The archive is"
        parts.append(f"{what} in {shown(archive.folder)}.")
    if job.note and not job.note.ok:
        parts.append(f"The note may be missing: {job.note.detail}.")
    return " ".join(parts)
