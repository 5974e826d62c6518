"""Ask a running PM2 daemon for its processes, or read the list that `pm2 save` left.

`pm2 jlist` starts a daemon when none is running, so we speak to the daemon's socket ourselves. Both lists
carry every process's whole environment; decoding into structs keeps the named fields and nothing else.
"""

import struct
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

_TIMEOUT_S = 2.0
_MAX_REPLY_BYTES = 64 << 20


class Pm2Process(Struct, frozen=True):
    name: str
    pm_id: int | None
    pid: int | None
    state: str
    cwd: Path | None
    logs: tuple[Path, ...]
    is_module: bool  # such as pm2-logrotate; also `turnwatch watch`, whose output repeats the agents' events
    started_at: float | None
    restarts: int | None
    memory_bytes: int | None
    namespace: str = "default"
    launched_at: float | None = None  # of its last run, even if that is over
    exit_code: int | None = None  # of the last run that ended
    has_cron: bool = False  # `cron_restart` starts it, even while it is stopped
    watches_folder: bool = False  # `watch = true`
    watches_paths: bool = False  # `watch` names what to watch
    interpreter: tuple[str, ...] = ()  # with its options
    script: tuple[str, ...] = ()  # with its arguments
    is_in_cluster: bool = False


class _Settings(Struct):
    name: str | int = ""
    pm_id: int | None = None
    status: str = "unknown"
    pm_cwd: str | None = None
    pm_exec_path: str | None = None
    args: object = None
    exec_interpreter: str | None = None
    node_args: object = None
    exec_mode: str | None = None
    pm_out_log_path: str | None = None
    pm_err_log_path: str | None = None
    pm_log_path: str | None = None
    pmx_module: bool | str | None = None
    pm_uptime: float | None = None
    restart_time: int | None = None
    namespace: object = None
    exit_code: object = None
    cron_restart: object = None
    watch: object = None


class _Usage(Struct):
    memory: float | None = None


class _Listed(Struct):
    pm2_env: _Settings
    pid: int | None = None
    monit: _Usage | None = None


class _Reply(Struct):
    args: tuple[list[_Listed]]


def list_processes(home: Path) -> list[Pm2Process] | None:
    """None when no daemon answers."""
    try:
        reply = msgspec.json.decode(ask(home, "getMonitorData", {}), type=_Reply, strict=False)
    except (OSError, ValueError, struct.error, msgspec.DecodeError):
        return None
    return [_process(one.pm2_env, one.pid, one.monit) for one in reply.args[0]]


def saved_processes(home: Path) -> list[Pm2Process]:
    """Good for names and paths only: the list may be months old."""
    path = home / "dump.pm2"
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=list[_Settings]) if path.is_file() else []
    except (OSError, ValueError, msgspec.DecodeError):
        return []
    return [_process(settings, None, None) for settings in saved]


def ask(home: Path, method: str, argument: object, timeout_s: float = _TIMEOUT_S) -> bytes:
    """Raises OSError or struct.error when the daemon does not answer."""
    import socket

    call = msgspec.json.encode({"type": "call", "method": method, "args": [argument]})
    request = (b"j:" + call, b"s:turnwatch:0")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        connection.connect(str(home / "rpc.sock"))
        # PM2's framing (AMP): a byte of version and part count, then each part behind its length.
        parts = b"".join(struct.pack(">I", len(part)) + part for part in request)
        connection.sendall(bytes([1 << 4 | len(request)]) + parts)
        with connection.makefile("rb") as reply:
            (header,) = struct.unpack("B", reply.read(1))
            answer, *_ = [_read_part(reply) for _ in range(header & 0x0F)]
    return answer.removeprefix(b"j:")


def _read_part(reply: BinaryIO) -> bytes:
    (size,) = struct.unpack(">I", reply.read(4))
    return reply.read(min(size, _MAX_REPLY_BYTES))


def _process(settings: _Settings, pid: int | None, usage: _Usage | None) -> Pm2Process:
    online = settings.status == "online"
    logs = (settings.pm_out_log_path, settings.pm_err_log_path, settings.pm_log_path)
    return Pm2Process(
        name=str(settings.name),
        pm_id=settings.pm_id,
        pid=pid if online and pid else None,  # a process that waits to restart still lists its dead pid
        state=settings.status,
        cwd=Path(settings.pm_cwd) if settings.pm_cwd else None,
        logs=tuple(Path(log) for log in logs if log and log not in ("/dev/null", "NULL")),
        is_module=settings.pmx_module in (True, "true") or _is_watcher(settings),
        started_at=settings.pm_uptime / 1000 if online and settings.pm_uptime else None,
        restarts=settings.restart_time,
        memory_bytes=int(usage.memory) if online and usage and usage.memory else None,
        namespace=str(settings.namespace or "default"),
        launched_at=settings.pm_uptime / 1000 if settings.pm_uptime else None,
        exit_code=settings.exit_code if isinstance(settings.exit_code, int) else None,
        has_cron=settings.cron_restart not in (None, False, "", "0"),
        watches_folder=settings.watch in (True, []),
        watches_paths=isinstance(settings.watch, str | list) and bool(settings.watch),
        interpreter=()
        if settings.exec_interpreter in (None, "none")
        else _words(settings.exec_interpreter, settings.node_args),
        script=_words(settings.pm_exec_path, settings.args),
        is_in_cluster=settings.exec_mode == "cluster_mode",
    )


def _is_watcher(settings: _Settings) -> bool:
    """Also as `uv run turnwatch watch`, or in one string for a shell."""
    return "turnwatch watch" in " ".join(_words(settings.pm_exec_path, settings.args))


def _words(first: str | None, others: object) -> tuple[str, ...]:
    words = (first, *(others if isinstance(others, list) else [others]))
    return tuple(str(word) for word in words if word is not None)
