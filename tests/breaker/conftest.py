import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest


@pytest.fixture
def other_disk(tmp_path):
    """A folder that a rename from `tmp_path` cannot reach."""
    if not os.access("/dev/shm", os.W_OK) or Path("/dev/shm").stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system at /dev/shm")
    folder = Path(tempfile.mkdtemp(dir="/dev/shm"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def hook():
    requests, release = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers["X-Key"], self.rfile.read(int(self.headers["Content-Length"]))))
            if "hang" in self.path:
                release.wait()
                return
            self.send_response(500 if "fail" in self.path else 204)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        release.set()
        server.shutdown()


@pytest.fixture
def killed(tmp_path):
    """Run a job in another process, and say whether that was killed before the job's end."""
    command = [sys.executable, "-m", "tests.breaker.victim"]
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as forker:

        def run(bench, job, fuse):
            permissions = tmp_path / "orders"
            permissions.write_bytes(pickle.dumps((bench.spec, bench.settings, bench.state, job, fuse)))
            print(permissions, file=forker.stdin, flush=True)
            code = int(forker.stdout.readline())
            assert code in (0, -signal.SIGKILL)
            return code != 0

        yield run
