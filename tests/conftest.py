"""turnwatch finds agents in the home folder and can reset them, so no test may see the real one."""

import os
import shutil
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
