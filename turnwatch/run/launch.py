"""Start the recorder, and make the environment in which the taps are loaded.

This runs before the agent does, so it imports little. The recorder's own imports come after the fork.
"""

import json
import os
import signal
import socket
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from breaker.files import agent_folder, make_private, replace_private

if TYPE_CHECKING:
    from collectors.profiles.rules import Rules

_TAPS = Path(__file__).parents[2] / "wire" / "tap"
_LONGEST_ADDRESS = 100  # of a Unix socket
_BACKLOG = 256
_F_GETPATH = 50  # macOS


def start_recorder(state: Path, name: str, program: str, pid: int, *, is_chosen: bool) -> str:
    """Returns the address for the taps. `is_chosen` says that the user or PM2 gave the name. Raises OSError."""
    pm2 = pm2_settings()
    run: dict[str, Any] = {
        "name": name if is_chosen else _unshared(state, name),
        "program": program,
        "cwd": str(Path.cwd()),
        "pid": pid,
        "started_at": time.time(),
        "pm2": pm2.get("name"),
        "pm2_home": pm2.get("PM2_HOME"),
        "logs": [] if pm2 else list(dict.fromkeys(filter(None, map(_file_behind, (1, 2))))),
    }
    folder = _folder_of(state, run["name"])
    make_private(folder)
    with suppress(OSError):  # on a full disk; the recorder keeps trying
        draft = folder / f".run.json.{os.getpid()}"
        draft.touch(0o600)
        draft.write_text(json.dumps(run))
        draft.replace(folder / "run.json")
    with _listener() as listener:
        address: str = listener.getsockname()
        if child := os.fork():
            with suppress(ChildProcessError):
                os.waitpid(child, 0)
            return address
        try:
            _detach(keep=listener.fileno())
            _record(listener, state, folder, run)
        finally:
            with suppress(OSError):
                Path(address).unlink()
                Path(address).parent.rmdir()
            os._exit(0)


def tapped_environment(environment: dict[str, str], address: str, node_tap: Path | None) -> dict[str, str]:
    python_tap = str(_TAPS / "python")
    paths = [one for one in environment.get("PYTHONPATH", "").split(os.pathsep) if one != python_tap]
    added = {
        "TURNWATCH_TAP": f"{environment.get('pm_id', '')}:{address}",
        "PYTHONPATH": os.pathsep.join([python_tap, *(paths if paths != [""] else [])]),
    }
    options = environment.get("NODE_OPTIONS", "")
    if node_tap is not None and (option := node_option(node_tap)) not in options:
        added["NODE_OPTIONS"] = f"{option} {options}".strip()
    return environment | added


def node_option(node_tap: Path) -> str:
    """With `--import`, Node would load the agent as an ES module, which ts-node does not survive."""
    path = str(node_tap)
    is_plain = set(path).isdisjoint(' "\\')
    return f"--require={path if is_plain else json.dumps(path, ensure_ascii=False)}"


def installed_node_tap(state: Path) -> Path:
    """Node does not start if the file is missing, so it is a copy that outlasts turnwatch. Raises OSError."""
    attach = json.dumps([sys.executable, "-I", "-m", "turnwatch.run.attach", str(state)]).encode()
    for name, content in (("attach.json", attach), ("tap.cjs", (_TAPS / "tap.cjs").read_bytes())):
        _keep_file(state / "tap" / name, content)
    return state / "tap" / "tap.cjs"


def pm2_settings() -> dict[str, str]:
    """Of the app that this process is. A worker of a cluster has them all in one variable."""
    settings: dict[str, Any] = dict(os.environ)
    with suppress(KeyError, ValueError, TypeError):
        settings |= json.loads(settings["pm2_env"])
    if "pm_id" not in settings or "pm_exec_path" not in settings:
        return {}
    return {name: str(settings[name]) for name in ("name", "PM2_HOME") if name in settings}


def _keep_file(path: Path, content: bytes) -> None:
    if not (path.is_file() and path.read_bytes() == content):
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        replace_private(draft, content)
        draft.replace(path)


def _folder_of(state: Path, name: str) -> Path:
    return state / "runs" / agent_folder(state, name).name


def _unshared(state: Path, name: str) -> str:
    """A `main.py` in another folder is another agent."""
    here = Path.cwd()
    for candidate in (name, f"{name} ({here.name})"):
        try:
            if json.loads((_folder_of(state, candidate) / "run.json").read_bytes())["cwd"] == str(here):
                return candidate
        except (OSError, ValueError, KeyError, TypeError):
            return candidate
    return f"{name} ({here})"


def _file_behind(descriptor: int) -> str | None:
    with suppress(OSError):
        if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode) or not status.st_nlink:
            return None
        if sys.platform != "darwin":
            return str(Path(f"/proc/self/fd/{descriptor}").readlink())
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, _F_GETPATH, bytes(1024)).partition(b"\0")[0])
    return None


def _listener() -> socket.socket:
    name = f"turnwatch-{os.urandom(6).hex()}/tap"
    address = Path(os.environ.get("TMPDIR") or "/tmp", name).absolute()
    if len(bytes(address)) > _LONGEST_ADDRESS or not address.parents[1].is_dir():
        address = Path("/tmp", name)
    address.parent.mkdir(mode=0o700)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(address))
    address.chmod(0o600)
    listener.listen(_BACKLOG)
    return listener


def _detach(keep: int) -> None:
    """Leave the agent's family, its terminal and its streams. PM2 signals all of an app's children."""
    os.setsid()
    if os.fork():
        os._exit(0)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in {0, 1, 2} - {keep}:
        os.dup2(nothing, stream)
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        if descriptor > 2 and descriptor != keep:
            with suppress(OSError):
                os.close(descriptor)


def _rules() -> "Rules":
    """The user's own rules help to judge a provider's errors. A broken config must not stop the recording."""
    from collectors.profiles.rules import built_in_rules
    from turnwatch.config.load import load_config
    from turnwatch.errors import UserError

    try:
        return load_config(None).rules
    except (UserError, OSError):
        return built_in_rules()


def _record(listener: socket.socket, state: Path, folder: Path, run: dict[str, Any]) -> None:
    import resource

    import msgspec
    import psutil  # noqa: F401 - all of it now, in case turnwatch is uninstalled later

    from collectors.sources.runs import Run
    from wire.recorder.recorder import Recorder
    from wire.recorder.store import Store

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # its memory holds prompts
    rules, node_tap = _rules(), (_TAPS / "tap.cjs").read_bytes()
    os.chdir("/")

    def upkeep() -> None:
        with suppress(OSError):
            if not (state / "tap" / "tap.cjs").exists():
                _keep_file(state / "tap" / "tap.cjs", node_tap)
        with suppress(OSError):
            if time.time() - Path(listener.getsockname()).stat().st_mtime > 3600:
                os.utime(listener.getsockname())  # or it is cleaned away as an old temporary file

    Recorder(listener, Store(folder), msgspec.convert(run, Run), rules).run(upkeep)
