"""The preset step: which session it acts on, when it must wait or refuse, and its reverse."""

import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from msgspec import structs

from breaker.alerts.labels import host_of
from breaker.files import cause_of, shown
from breaker.presets.preset import Preset, Target
from breaker.presets.processes import named
from breaker.reset.archive import Archive, Change
from breaker.reset.failures import NotTried
from breaker.settings import PresetStep, Step
from collectors.harnesses.harness import SessionFile
from collectors.harnesses.registry import NAMES, harness_named
from collectors.model.phrases import ago, sentence
from collectors.model.spec import AgentSpec
from collectors.model.text import one_line
from collectors.model.views import AgentView

_LOOK_EVERY_S = 0.1


def preset_named(harness: str) -> Preset:
    preset: Preset = import_module(f"{__package__}.{harness.replace('-', '_')}").PRESET
    return preset


def describe_preset(step: PresetStep) -> str:
    where = f" (at {host_of(step.server.url)})" if step.server else ""
    return f"Clear the {harness_named(step.harness).title} session: {preset_named(step.harness).does}{where}"


def clear_session(step: PresetStep, spec: AgentSpec, session: str | None, archive: Archive) -> str:
    """`session` is the one that failed, or that made the last call."""
    preset, target = preset_named(step.harness), checked_target(step, spec, session)
    if _wait_for_exit(preset, target):
        target = checked_target(step, spec, session)  # That run may have begun or ended sessions.
    return preset.clear(target, archive)


def reverse_change(change: Change, displaced: Archive) -> str:
    if change.harness not in NAMES:
        raise NotTried(f"{one_line(change.harness)} is unknown to this turnwatch. Upgrade to undo it")
    project = Path(change.project) if change.project else None
    session = SessionFile(change.session, Path(change.path), project=project)
    target = Target(PresetStep(change.harness), harness_named(change.harness), Path(change.home), session)
    preset = preset_named(change.harness)
    _wait_for_exit(preset, target)
    return preset.reverse(target, change, displaced)


def checked_target(step: PresetStep, spec: AgentSpec, session: str | None) -> Target:
    """Raise `NotTried`, with what to do instead, where the preset has no safe way."""
    harness = harness_named(step.harness)
    home = spec.harness_home or harness.homes()[0]
    try:
        sessions = harness.sessions(structs.replace(spec, harness=step.harness))
        # A resume can land on a session whose transcript is not being read.
        unread = harness.sessions(structs.replace(spec, transcripts=())) if spec.transcripts else []
    except OSError as error:
        raise NotTried(f"cannot read {shown(home)}: {cause_of(error)}") from None
    # Only the harness's own reader calls a session what the harness calls it.
    wanted = session if spec.harness else None
    candidates = [one for one in sessions if wanted in (None, one.id)]
    if not candidates:
        which = f"session {one_line(wanted, 80)}" if wanted else "session"
        raise NotTried(f"there is no {harness.title} {which} in {shown(home)}")
    if not spec.harness and len({one.project for one in candidates}) > 1:
        raise NotTried(f'{harness.title} has several projects. Say which with project = "…" on the agent')
    chosen = candidates[0]
    has_siblings = any(one.id != chosen.id and one.project == chosen.project for one in sessions + unread)
    target = Target(step, harness, home, chosen, has_siblings)
    preset_named(step.harness).check(target)
    return target


def preset_warnings(step: PresetStep, spec: AgentSpec, *, is_stopped_first: bool) -> list[str]:
    """Raises `NotTried` as the step would."""
    preset, target = preset_named(step.harness), checked_target(step, spec, None)
    written = f", written {ago(target.session.written_at, time.time())}" if target.session.written_at else ""
    warnings = [f"It clears the session that made the last call. The newest is {target.name}{written}."]
    if not is_stopped_first and (holders := preset.holders(target)):
        waits = f"The step fails unless it ends within {step.timeout_s:g} s."
        warnings.append(
            f"{sentence(_running(target, holders[0].pid))}. {waits} Stop it, or {preset.by_hand}."
        )
    return [*warnings, preset.caveat] if preset.caveat else warnings


def is_interactive(spec: AgentSpec, steps: Sequence[Step], view: AgentView, session: str | None) -> bool:
    """Asked of the very session that would be reset. Where it cannot be told, the answer is yes."""
    name = spec.harness or next((step.harness for step in steps if isinstance(step, PresetStep)), None)
    if name is None:
        return view.interactive
    preset = preset_named(name)
    try:
        if preset.told_by_terminal:
            return any(one.has_terminal and one.may_work_in(spec.project) for one in named(preset.program))
        own_session = session if spec.harness else None
        return harness_named(name).is_interactive(structs.replace(spec, harness=name), own_session)
    except (NotTried, OSError):
        return True


def _wait_for_exit(preset: Preset, target: Target) -> bool:
    """Return whether there was a run to wait for. A scheduled one is often just giving up."""
    deadline, waited = time.monotonic() + target.step.timeout_s, False
    while holders := preset.holders(target):
        if time.monotonic() >= deadline:
            raise NotTried(
                f"{_running(target, holders[0].pid)}. Nothing was changed. "
                f"Stop it and try again, or {preset.by_hand}"
            )
        time.sleep(_LOOK_EVERY_S)
        waited = True
    return waited


def _running(target: Target, pid: int) -> str:
    return f"process {pid} is a running {target.harness.title}, which keeps its session in memory"
