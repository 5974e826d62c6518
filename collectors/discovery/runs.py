"""Give each agent the records that `turnwatch run` has made of it, and make agents of the rest."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from collectors.model.spec import AgentSpec
from collectors.sources.paths import expand
from collectors.sources.pm2.names import DAEMON_LOG, default_home
from collectors.sources.runs import Run


def with_records(spec: AgentSpec, runs: dict[Path, Run]) -> AgentSpec:
    """For an agent of the config."""
    for records, run in reversed(runs.items()):
        if _is_of(spec, run):
            own = _spec_of(records, run)
            has_files = bool(spec.logs or spec.journal or spec.histories or spec.harness)
            if not has_files and (spec.pm2 in (None, spec.name)):
                spec = structs.replace(spec, logs=own.logs, pm2=own.pm2, pm2_home=own.pm2_home)
            return structs.replace(spec, records=records, workspace=spec.workspace or own.workspace)
    return spec


def agents_of(runs: dict[Path, Run], taken: Sequence[AgentSpec]) -> list[AgentSpec]:
    """Of two names for one app of PM2's, the later has the app."""
    specs: list[AgentSpec] = []
    for records, run in reversed(runs.items()):
        if not any(records == one.records or run.name == one.name for one in taken):
            is_shared = run.pm2 is not None and any(one.pm2 == run.pm2 for one in (*taken, *specs))
            specs.append(_spec_of(records, structs.replace(run, pm2=None) if is_shared else run))
    return sorted(specs, key=lambda spec: spec.name)


def _spec_of(records: Path, run: Run) -> AgentSpec:
    home = (Path(run.pm2_home) if run.pm2_home else default_home()) if run.pm2 else None
    return AgentSpec(
        run.name,
        logs=tuple(Path(log) for log in run.logs if Path(log).is_file()),
        records=records,
        pm2=run.pm2,
        pm2_home=home,
        pm2_log=home and home / DAEMON_LOG,
        workspace=Path(run.cwd),
    )


def _is_of(spec: AgentSpec, run: Run) -> bool:
    if spec.name == run.name or (run.pm2 is not None and spec.pm2 == run.pm2):
        return True
    return any(os.path.realpath(path) in run.logs for pattern in spec.logs for path in expand(pattern))
