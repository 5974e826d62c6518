import os
import subprocess
import sys

import pytest

_HOLD = (
    "import os, sys; held = open(os.environ['HELD']); print(file=sys.stderr, flush=True); sys.stdin.read()"
)


@pytest.fixture
def start(tmp_path):
    """Start a script with a harness's name, which holds a file open until its input ends."""
    children = []
    keyboard, screen = os.openpty()

    def run(name, cwd, held, *words, in_terminal=False):
        script = tmp_path / name
        script.write_text(_HOLD)
        pipes = {
            "stdin": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "stdout": screen if in_terminal else subprocess.DEVNULL,
        }
        children.append(
            subprocess.Popen([sys.executable, script, *words], cwd=cwd, env={"HELD": held}, **pipes)
        )
        children[-1].stderr.readline()
        return children[-1]

    yield run
    for child in children:
        with child:
            child.kill()
    os.close(keyboard)
    os.close(screen)
