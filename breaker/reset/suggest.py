"""Reset steps to offer somebody who has none yet."""

import time
from pathlib import Path

from breaker.files import shown
from breaker.presets.step import preset_named
from breaker.reset.session_files import Likelihood, measure, session_files
from breaker.reset.steps import describe
from breaker.settings import ArchiveStep, Pm2Step, PresetStep
from breaker.views import Suggestion
from collectors.model.phrases import ago, file_size
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView

_OFFERED = 6


def suggest_steps(spec: AgentSpec, view: AgentView | None = None) -> list[Suggestion]:
    """In the order in which they would run. A harness's own files are never offered: moving them clears nothing."""
    now = time.time()
    found = session_files(spec, view, now)[:_OFFERED]
    clearing = [
        Suggestion(
            ArchiveStep(one.path),
            _label(one.path, spec, now),
            one is found[0] and one.likelihood > Likelihood.STALE,
        )
        for one in found
    ]
    if spec.harness and not found:
        preset = PresetStep(spec.harness)
        clearing = [Suggestion(preset, describe(preset), True)]
        if preset_named(spec.harness).needs_running:
            return clearing
    if spec.pm2 is None:
        return clearing
    stop, start = Pm2Step("stop", spec.pm2), Pm2Step("start", spec.pm2)
    return [Suggestion(stop, describe(stop), True), *clearing, Suggestion(start, describe(start), True)]


def _label(path: Path, spec: AgentSpec, now: float) -> str:
    inside = spec.workspace and path.is_relative_to(spec.workspace)
    name = (
        shown(path.relative_to(spec.workspace) if spec.workspace and inside else path) + "/" * path.is_dir()
    )
    size, written_at = measure(path)
    if not written_at:
        return f"Archive {name} (not there now)"
    return f"Archive {name} ({file_size(size)}, written {ago(written_at, now)})"
