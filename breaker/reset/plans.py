"""The exact steps of a reset, an undo or a pruning, and what a person should know before agreeing."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from breaker.files import shown
from breaker.presets.step import preset_named, preset_warnings
from breaker.reset import pm2
from breaker.reset.archive import Archive, next_to_undo
from breaker.reset.failures import NotTried
from breaker.reset.matching import located, matches
from breaker.reset.note import describe_note
from breaker.reset.prune import files_of, prune_steps, size_in_tokens, what_would_go
from breaker.reset.readiness import missed_id_file
from breaker.reset.steps import AnyStep, RestoreStep, describe, starts, stops
from breaker.settings import ArchiveStep, BreakerSettings, Pm2Step, PresetStep, PruneStep, RunStep, Step
from breaker.store import Job
from breaker.views import Plan, Refusal
from collectors.handover.reset_impact import reset_impact_of
from collectors.handover.words import stakes_lines
from collectors.harnesses.registry import harness_of
from collectors.model.phrases import clock, listed, sentence
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line

RESTART_ALONE = (
    "A restart alone may reload the same oversized session. "
    "Archive the session's files too, unless the agent always starts fresh."
)
_NAMED_FILES = 5


def plan_reset(spec: AgentSpec, settings: BreakerSettings, state_dir: Path, now: float) -> Plan:
    steps = settings.reset
    if not steps:
        return Plan(())
    warnings = list(_pm2_warnings(spec, steps))
    if only_restarts(steps):
        warnings.append(RESTART_ALONE)
    warnings += filter(None, [missed_id_file(spec, steps)])
    if any(stops(step) and not any(map(starts, steps[place:])) for place, step in enumerate(steps)):
        warnings.append("A step seems to stop the agent, and no later one is known to start it again.")
    for place, step in enumerate(steps):
        if isinstance(step, ArchiveStep):
            warnings += _archive_warnings(spec, settings, step.path, state_dir)
        elif isinstance(step, PresetStep):
            try:
                warnings += preset_warnings(step, spec, is_stopped_first=any(map(stops, steps[:place])))
            except NotTried as problem:
                raise Refusal(f"{sentence(str(problem))}.") from None
    note = [describe_note(settings.note)] if settings.note else []
    return Plan(
        (*note, *map(describe, steps)), tuple(warnings), tuple(stakes_lines(reset_impact_of(spec, now)))
    )


def steps_by_hand(spec: AgentSpec, settings: BreakerSettings) -> BreakerSettings:
    """A person needs no config to use a harness's preset. The breaker runs only what is configured."""
    if settings.reset or spec.harness is None:
        return settings
    return replace(settings, reset=(PresetStep(spec.harness),))


def can_be_undone(steps: Sequence[Step]) -> bool:
    return any(
        isinstance(step, ArchiveStep | PruneStep)
        or (isinstance(step, PresetStep) and preset_named(step.harness).has_undo)
        for step in steps
    )


def only_restarts(steps: Sequence[Step]) -> bool:
    return any(map(starts, steps)) and all(
        starts(step) or stops(step) or isinstance(step, PruneStep) for step in steps
    )


def _pm2_warnings(spec: AgentSpec, steps: Sequence[AnyStep]) -> Iterator[str]:
    for step in {step.name: step for step in steps if isinstance(step, Pm2Step)}.values():
        try:
            processes = pm2.check(step, pm2.home_of(spec))
        except NotTried as problem:
            yield f"The pm2 steps will fail: {problem}."
        else:
            if Pm2Step("stop", step.name) in steps and any(process.has_cron for process in processes):
                yield f"cron_restart may start {one_line(step.name)} while it is stopped. A step fails if it does."


def _archive_warnings(
    spec: AgentSpec, settings: BreakerSettings, pattern: Path, state_dir: Path
) -> list[str]:
    try:
        found = matches(pattern, state_dir)
    except (NotTried, OSError) as problem:
        return [f"Archiving will fail: {problem}."]
    if not found:
        return [f"Nothing matches {shown(pattern)} now."]
    lasting: dict[str, list[Path | None]] = {
        "the journal": list(spec.journals),
        "the agent's notes": [*spec.notes, settings.note],
        "the agent's logs": list(spec.logs),
    }
    taken = [
        what
        for what, paths in lasting.items()
        if any(path and located(path).is_relative_to(located(match)) for path in paths for match in found)
    ]
    warnings = [f"Archiving {shown(pattern)} takes {listed(taken)} too."] if taken else []
    if harness := harness_of(spec):
        home = located(spec.harness_home or harness.homes()[0])
        if any(located(match).is_relative_to(home) for match in found):
            warnings.append(
                f"Moving {harness.title}'s files aside may resume an older session, and does not reach a "
                "running process. { preset = true } is the safe way."
            )
    if found != [pattern]:
        warnings.append(f"{shown(pattern)} now means {_some([path.name for path in found])}.")
    links = [path for path in found if path.is_symlink()]
    return warnings + [f"{shown(link)} is a link: what it points to stays where it is." for link in links]


def _some(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED_FILES:,} more"] if len(names) > _NAMED_FILES else []
    return listed([shown(Path(name)) for name in names[:_NAMED_FILES]] + more)


def archive_to_undo(root: Path) -> Archive:
    if archive := next_to_undo(root):
        return archive
    raise Refusal("There is nothing to undo: no reset or pruning of this agent has anything in the archive.")


def undo_steps(archive: Archive, settings: BreakerSettings) -> list[AnyStep]:
    """Commands come from today's config: they may hold secrets, so the archive does not keep them."""
    manifest = archive.manifest
    commands = [step for step in settings.reset if isinstance(step, RunStep) and manifest.stopped_by_command]
    return [
        *(Pm2Step("stop", name) for name in manifest.pm2),
        *filter(stops, commands),
        RestoreStep(archive.folder),
        *filter(starts, commands),
        *(Pm2Step("start", name) for name in manifest.pm2),
    ]


def plan_undo(spec: AgentSpec, settings: BreakerSettings, root: Path, now: float) -> Plan:
    archive = archive_to_undo(root)
    steps = undo_steps(archive, settings)
    originals = list(dict.fromkeys(item.original for item in archive.held()))
    what = "pruning" if archive.manifest.purpose == "prune" else "reset"
    sessions = [f"session {one_line(change.session, 80)}" for change in archive.changes()]
    back = listed([*dict.fromkeys(sessions), *filter(None, [_some(originals)])])
    warnings = [f"This brings back {back} from the {what} at {clock(archive.manifest.time, now)}."]
    if sessions:
        warnings.append("What the agent has said since is kept, but is not in that session's context.")
    if in_the_way := [path for path in originals if os.path.lexists(path)]:
        warnings.append(f"What is there now is archived first: {_some(in_the_way)}.")
    if what == "reset" and originals and not any(map(stops, steps)):
        warnings.append("The agent is not stopped for this, so it may write over what is restored.")
    return Plan(tuple(map(describe, steps)), (*warnings, *_pm2_warnings(spec, steps)))


def plan_undo_of_half_done(job: Job) -> Plan:
    """Only when the job is closed is it known what its archive holds."""
    left = tuple(f"Finish, if it is still safe: {step}" for step in job.steps[len(job.results) :])
    return Plan(
        (*left, f"Restore what is kept in the archive {job.undoes or job.id}"),
        ("turnwatch has not finished its last action on this agent. What is left of that comes first.",),
    )


def pruning(spec: AgentSpec) -> list[PruneStep]:
    if not spec.notes or not spec.notes_budget:
        raise Refusal(
            'Nothing says what to prune. Add notes = ["STATE.md"] and notes_budget = 20_000 to this agent '
            "in the config."
        )
    if steps := prune_steps(spec.notes, spec.notes_budget):
        return steps
    size = f"about {sum(map(size_in_tokens, files_of(spec.notes))):,} of {spec.notes_budget:,} tokens"
    raise Refusal(f"There is nothing to prune: the notes are within their budget ({size}).")


def plan_prune(spec: AgentSpec, archives: Path) -> Plan:
    kept = "The head and pinned sections stay, and the whole file as it is now goes to the archive."
    steps = pruning(spec)
    return Plan(tuple(map(describe, steps)), (*(what_would_go(step, archives) for step in steps), kept))
