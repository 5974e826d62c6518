"""Keep `turnwatch watch` running in the background: under PM2, as a systemd user unit, or with launchd."""

import os
import plistlib
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from breaker.files import replace_private, shown
from breaker.reset.commands import run_command
from breaker.reset.failures import StepFailed
from breaker.views import Refusal
from collectors.harnesses.registry import harnesses
from collectors.model.phrases import listed
from collectors.sources.pm2.daemon import list_processes, saved_processes
from turnwatch.places import config_dir, state_dir

NAME = "turnwatch"
SERVICES = ("pm2", "systemd", "launchd", "none")
_TIMEOUT_S = 90.0
_FINISH_S = 60  # for a reset that is under way when the watcher is asked to stop
_PASSED_ON = (
    *("PATH", "HOME", "USER", "TMPDIR", "LANG", "TZ", "PM2_HOME", "TURNWATCH_HOME", "XDG_CONFIG_HOME"),
    *("XDG_STATE_HOME", "SSL_CERT_FILE", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"),
    *("ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"),
)


class Service(ABC):
    """Its methods raise `StepFailed` or OSError."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def start(self, command: Sequence[str], environment: dict[str, str]) -> None:
        """In place of the one that is there, if any."""

    @abstractmethod
    def remove(self) -> None: ...

    @abstractmethod
    def left_to_do(self) -> str:
        """To survive a reboot."""

    def keep(self) -> None:
        """For a watcher that is running already."""
        return


class Pm2(Service):
    def __init__(self, home: Path) -> None:
        self._home = home

    def describe(self) -> str:
        saving = "" if self._would_forget() else ", and `pm2 save` PM2's list as it then is"
        return f"Run `turnwatch watch` under PM2 as the app {NAME}{saving}."

    def is_installed(self) -> bool:
        return any(one.name == NAME and one.is_module for one in list_processes(self._home) or ())

    def start(self, command: Sequence[str], environment: dict[str, str]) -> None:
        if self.is_installed():
            self._pm2("delete", NAME)
        options = ("--name", NAME, "--interpreter", "none", "--kill-timeout", str(_FINISH_S * 1000))
        self._pm2(
            "start",
            command[0],
            *options,
            "--cwd",
            str(config_dir()),
            "--",
            *command[1:],
            environment=environment,
        )
        self.keep()

    def keep(self) -> None:
        if not self._would_forget():
            self._pm2("save", "--force")

    def remove(self) -> None:
        self._pm2("delete", NAME)
        self.keep()

    def left_to_do(self) -> str:
        startup = "run `pm2 startup` once, unless you have, and then the command that it prints"
        if not (names := self._would_forget()):
            return f"To survive a reboot, {startup}."
        kept = f"PM2's saved list also has {listed(names)}, so it was left alone."
        return f"{kept} To survive a reboot, run `pm2 save`, and {startup}."

    def _would_forget(self) -> list[str]:
        running = {NAME, *(one.name for one in list_processes(self._home) or ())}
        return sorted({one.name for one in saved_processes(self._home)} - running)

    def _pm2(self, *arguments: str, environment: dict[str, str] | None = None) -> None:
        env = (environment or environment_with(())) | {
            "PM2_HOME": str(self._home),
            "PM2_DISABLE_VERSION_CHECK": "true",
        }
        run_command(["pm2", *arguments], self._home, _TIMEOUT_S, env)


class Systemd(Service):
    def __init__(self) -> None:
        self._unit = platformdirs.user_config_path("systemd") / "user" / f"{NAME}.service"

    def describe(self) -> str:
        return f"Run `turnwatch watch` as a systemd user unit, {shown(self._unit)}."

    def is_installed(self) -> bool:
        return self._unit.exists()

    def start(self, command: Sequence[str], environment: dict[str, str]) -> None:
        lines = [
            *("[Unit]", f"Description={NAME}", "", "[Service]"),
            f"ExecStart={' '.join(_in_unit(word).replace('$', '$$') for word in command)}",
            f"WorkingDirectory={str(config_dir()).replace('%', '%%')}",
            *(f"Environment={_in_unit(f'{name}={value}')}" for name, value in environment.items()),
            *("Restart=on-failure", "RestartSec=5", "RestartPreventExitStatus=2", "KillMode=mixed"),
            *("", "[Install]", "WantedBy=default.target", ""),
        ]
        _replace_keeping_a_copy(self._unit, "\n".join(lines).encode())
        for arguments in (["daemon-reload"], ["enable", NAME], ["restart", NAME]):
            _run("systemctl", "--user", *arguments)

    def remove(self) -> None:
        _run("systemctl", "--user", "disable", "--now", NAME)
        _set_aside(self._unit)

    def left_to_do(self) -> str:
        return "To survive a reboot and a logout, run `loginctl enable-linger` once."


class Launchd(Service):
    def __init__(self) -> None:
        self._file = Path.home() / "Library" / "LaunchAgents" / f"{NAME}.plist"
        self._domain = f"gui/{os.getuid()}"

    def describe(self) -> str:
        return f"Run `turnwatch watch` with launchd, from {shown(self._file)}."

    def is_installed(self) -> bool:
        return self._file.exists()

    def start(self, command: Sequence[str], environment: dict[str, str]) -> None:
        job = {
            "Label": NAME,
            "ProgramArguments": list(command),
            "EnvironmentVariables": environment,
            "WorkingDirectory": str(config_dir()),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ExitTimeOut": _FINISH_S,
            "StandardErrorPath": str(state_dir() / "watch.log"),
        }
        self._stop()
        _replace_keeping_a_copy(self._file, plistlib.dumps(job))
        _run("launchctl", "bootstrap", self._domain, str(self._file))

    def remove(self) -> None:
        self._stop()
        _set_aside(self._file)

    def left_to_do(self) -> str:
        return (
            "After a reboot it starts when you log in. For a Mac that is left alone, turn automatic login on."
        )

    def _stop(self) -> None:
        with suppress(StepFailed):  # it is not loaded
            _run("launchctl", "bootout", f"{self._domain}/{NAME}")


def service_for(wanted: str | None, pm2_home: Path) -> Service | None:
    """By default the one that has the watcher already; else PM2, if it is running; else the system's own."""
    if wanted == "none":
        return None
    services = {"pm2": Pm2(pm2_home), "systemd": Systemd(), "launchd": Launchd()}
    for name in [wanted] if wanted else sorted(services, key=lambda name: not services[name].is_installed()):
        if (fault := _why_not(name, pm2_home)) is None:
            return services[name]
        if wanted:
            raise Refusal(f"The watcher cannot run under {wanted}: {fault}. Choose another --service.")
    return None


def installed_services(pm2_home: Path) -> list[Service]:
    return [one for one in (Pm2(pm2_home), Systemd(), Launchd()) if one.is_installed()]


def watch_command(config_file: Path | None) -> list[str]:
    program = Path(sys.executable).with_name(NAME)
    found = str(program) if program.exists() else shutil.which(NAME) or str(Path(sys.argv[0]).absolute())
    return [
        found,
        "watch",
        "--keep-going",
        *(("--config", str(config_file.absolute())) if config_file else ()),
    ]


def environment_with(variables: Sequence[str]) -> dict[str, str]:
    """Not all of ours, which a supervisor would write to its disk."""
    names = (*_PASSED_ON, *filter(None, (harness.home_variable for harness in harnesses())), *variables)
    return {name: os.environ[name] for name in names if name in os.environ}


def _why_not(name: str, pm2_home: Path) -> str | None:
    program = {"pm2": "pm2", "systemd": "systemctl", "launchd": "launchctl"}[name]
    if shutil.which(program) is None:
        return f"{program} is not on PATH"
    if name == "pm2":
        if (processes := list_processes(pm2_home)) is None:
            return "no PM2 daemon answers"
        return (
            f"another app is named {NAME}"
            if any(one.name == NAME and not one.is_module for one in processes)
            else None
        )
    try:
        _run(
            *(("systemctl", "--user", "show-environment") if name == "systemd" else ("launchctl", "version"))
        )
    except StepFailed as problem:
        return str(problem)
    return None


def _run(*command: str) -> None:
    run_command(command, Path.home(), _TIMEOUT_S, os.environ)


def _in_unit(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'


def _replace_keeping_a_copy(path: Path, content: bytes) -> None:
    """The user may have written the one that is there."""
    if path.exists() and path.read_bytes() != content:
        _set_aside(path)
    replace_private(path, content)


def _set_aside(path: Path) -> None:
    kept = (path.with_name(f"{path.name}.old{number or ''}") for number in range(sys.maxsize))
    path.rename(next(one for one in kept if not os.path.lexists(one)))
