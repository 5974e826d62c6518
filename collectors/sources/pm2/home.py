"""One PM2 home: which apps it has, where they log, and how they are doing."""

import os
import time
from pathlib import Path

from collectors.model import run_advice
from collectors.model.views import ProcessView
from collectors.parse.envelopes import parse_log_name
from collectors.sources.pm2.daemon import Pm2Process, list_processes, saved_processes
from collectors.sources.pm2.exits import apps_started
from collectors.sources.pm2.names import DAEMON_LOG, as_in_file_names, is_module
from collectors.sources.rotation import original_of

# Asking costs the daemon a look at every process. Any change of state also shows in pm2.log, at once.
_ASK_EVERY_S = 30.0


class Pm2Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._processes: list[Pm2Process] | None = None
        self._asked_at = -_ASK_EVERY_S
        self._asked_on: object = None
        self._changed_at = 0.0

    def processes(self) -> list[Pm2Process] | None:
        """None when no daemon answers."""
        now, signs = time.monotonic(), self._signs()
        if signs != self._asked_on:
            self._changed_at = now
        # PM2 writes the line a moment before it changes the state, so ask once more after a change.
        settling = self._asked_at < self._changed_at + 1 <= now
        if signs != self._asked_on or settling or now - self._asked_at > _ASK_EVERY_S:
            self._processes, self._asked_at, self._asked_on = list_processes(self.path), now, signs
        return self._processes

    def apps(self) -> dict[str, Path | None]:
        """Each app's name and folder. Without a daemon, whatever has left a trace."""
        running = self.processes()
        listed = saved_processes(self.path) if running is None else running
        apps = {one.name: one.cwd for one in listed if not one.is_module and not is_module(one.name)}
        if not running:
            modules = {as_in_file_names(one.name) for one in listed if one.is_module}
            real_names = {
                as_in_file_names(name): name for name in [*apps_started(self.path / DAEMON_LOG), *apps]
            }
            for name in sorted(self._default_logs()):
                if not is_module(name) and name not in modules:
                    apps.setdefault(real_names.get(name, name), None)
        return apps

    def logs_of(self, app: str) -> list[Path]:
        listed = [one for one in self.processes() or () if one.name == app]
        listed = listed or [one for one in saved_processes(self.path) if one.name == app]
        if listed:
            return list(dict.fromkeys(log for one in listed for log in one.logs))
        name = as_in_file_names(app)
        expected = [self.path / "logs" / f"{name}-{stream}.log" for stream in ("out", "error")]
        return self._default_logs().get(name, expected)

    def command_of(self, app: str) -> tuple[str, ...]:
        listed = self.processes() or saved_processes(self.path)
        return next((one.script for one in listed if one.name == app), ())

    def process_of(self, app: str) -> ProcessView | None:
        instances = [one for one in self.processes() or () if one.name == app]
        if not instances:
            return None
        one = min(instances, key=lambda instance: instance.state == "online")  # the one in trouble, if any
        line = _run_line(one, len(instances))
        return ProcessView(one.state, True, one.pid, one.started_at, one.restarts, one.memory_bytes, line)

    def _signs(self) -> object:
        try:
            return (self.path / DAEMON_LOG).stat().st_size, (self.path / "rpc.sock").exists()
        except OSError:
            return (self.path / "rpc.sock").exists()

    def _default_logs(self) -> dict[str, list[Path]]:
        try:
            files = sorted({original_of(Path(entry.path)) for entry in os.scandir(self.path / "logs")})
        except OSError:
            return {}
        logs: dict[str, list[Path]] = {}
        for file in files:
            if file.suffix == ".log" and (app := parse_log_name(file.name)[0]):
                logs.setdefault(app, []).append(file)
        return logs


def _run_line(app: Pm2Process, instances: int) -> str | None:
    if not app.script or Path(app.script[0]).name == "turnwatch" or "tap.cjs" in "".join(app.interpreter):
        return None
    if app.is_in_cluster:
        return run_advice.in_place_of(
            app.name, run_advice.in_a_cluster(app.name, app.script, instances, app.cwd)
        )
    start = run_advice.under_pm2(app.name, (*app.interpreter, *app.script), app.cwd)
    return run_advice.in_place_of(app.name, start)
