"""What a reset would lose or keep, were it made now."""

from pathlib import Path

from msgspec import Struct

from collectors.handover.git import GitTree, trees_in
from collectors.handover.notes import last_saved
from collectors.model.deadline import within_or_none
from collectors.model.spec import AgentSpec
from collectors.sources.paths import size_of
from collectors.sources.pm2.daemon import list_processes
from collectors.sources.pm2.names import default_home

_GIT_S = 3.0
_TIMEOUT_S = 6.0


class ResetImpact(Struct, frozen=True):
    at: float
    trees: tuple[GitTree, ...] | None = None  # None when the workspace is not known
    has_notes: bool = False  # the config names some
    notes_saved_at: float | None = None
    others: tuple[tuple[str, str], ...] | None = None  # names and states; None when no PM2 daemon answers
    journal: Path | None = None
    journal_bytes: int | None = None
    harness: str | None = None
    looked: bool = True  # False when the look failed or took too long


def reset_impact_of(spec: AgentSpec, now: float) -> ResetImpact:
    """Never raises, and gives up after a few seconds."""
    return within_or_none(_TIMEOUT_S, lambda: _look(spec, now)) or ResetImpact(now, looked=False)


def _look(spec: AgentSpec, now: float) -> ResetImpact:
    processes = list_processes(spec.pm2_home or default_home()) if spec.pm2 else None
    workspace = spec.workspace or next((one.cwd for one in processes or () if one.name == spec.pm2), None)
    others = {one.name: one.state for one in processes or () if one.name != spec.pm2 and not one.is_module}
    path = next(reversed(spec.journals or spec.histories), None)
    journal = size_of([path]) if path else None
    return ResetImpact(
        now,
        trees=trees_in(workspace, _GIT_S) if workspace and workspace.is_dir() else None,
        has_notes=bool(spec.notes),
        notes_saved_at=last_saved(spec.notes),
        others=None if processes is None else tuple(others.items()),
        journal=path,
        harness=spec.harness,
        journal_bytes=journal[0] if journal else None,
    )
