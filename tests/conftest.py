"""turnwatch finds agents in the home folder and can reset them, so no test may see the real one."""

import gc
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.pm2_daemon import Pm2Daemon

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

MOST_WORKERS = 12


def _named(config):
    """The files that the command line names, as a whole or by a test in them."""
    paths = (config.invocation_params.dir / argument.partition("::")[0] for argument in config.args)
    return {path.resolve() for path in paths if path.suffix == ".py"}


def _leaves_out_slow_tests(config):
    return not config.option.markexpr and not config.option.keyword


def pytest_configure():
    # Under nohup, or in the background of a script, the programs that tests start would ignore these too.
    for number, handler in ((signal.SIGHUP, lambda *_: None), (signal.SIGINT, signal.default_int_handler)):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, handler)


def pytest_xdist_auto_num_workers(config):
    """More than there are cores, because many tests only wait. One file is run without workers."""
    if len(config.args) == 1 and _named(config):
        return 0
    return min(2 * (os.cpu_count() or 1) + 1, MOST_WORKERS)


def pytest_collection_modifyitems(config, items):
    """A slow test runs only when it is asked for: with -m, with -k, or by naming it or its file."""
    if _leaves_out_slow_tests(config):
        named = _named(config)
        slow = {one for one in items if one.get_closest_marker("slow") and one.path.resolve() not in named}
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [one for one in items if one not in slow]


def pytest_collection_finish():
    """What has been loaded stays, so the garbage collector need not go through it again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_terminal_summary(terminalreporter, config):
    if _leaves_out_slow_tests(config) and not _named(config):
        terminalreporter.write_line("Any tests marked slow were left out. To run them, add: -m slow")


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """An empty environment with a scratch home. The path is short, because PM2 puts sockets in it."""
    scratch = Path(tempfile.mkdtemp(prefix="tw")).resolve()
    (scratch / "tmp").mkdir()
    for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch / "tmp"))
    monkeypatch.setenv("PM2_HOME", str(scratch / ".pm2"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(tmp_path)
    time.tzset()
    yield scratch
    shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture
def small_disk(home):
    """A file system of one megabyte. It is mounted in a namespace of its own, and ends with the test."""
    (home / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=1m tmpfs "$0" && echo mounted && exec cat'
    if not shutil.which("unshare"):
        pytest.skip("a disk that can be filled needs unshare from util-linux")
    command = ["unshare", "-rm", "sh", "-c", mount, home / "disk"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system allows no mount in a user namespace")
        yield Path(f"/proc/{holder.pid}/root{home}/disk")


@pytest.fixture
def pm2(home):
    """Real PM2 in the scratch home."""
    if not shutil.which("pm2"):
        pytest.skip("PM2 is not installed: npm install --global pm2")
    daemon = Pm2Daemon(home / ".pm2")
    yield daemon
    daemon.kill()
