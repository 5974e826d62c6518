"""Run one job in a process that kills itself just before its Nth change to the outside world."""

import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import filelock  # noqa: F401 - imported before the forks, for speed

from breaker.circuit import Circuit
from collectors.model.events import Kind
from tests.breaker.bench import START, event, view_of

CHANGES = {"os.rename", "os.remove", "os.rmdir", "os.kill", "shutil.copyfile", "subprocess.Popen"}


def act(spec, settings, state, job, fuse):
    now = START
    circuit = Circuit(spec, settings, state, alert=lambda notice: None, clock=lambda: now)

    def burn(name, args):
        nonlocal fuse
        is_tidying = name == "os.remove" and str(args[0]).endswith((".new", ".lock"))
        if name in CHANGES and not is_tidying:
            fuse -= 1
            if fuse == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    if fuse == "in the first command":
        subprocess.Popen.wait = lambda *args: os.kill(os.getpid(), signal.SIGKILL)
    else:
        sys.addaudithook(burn)
    if job == "undo":
        circuit.undo(lambda result: None)
    elif job == "reset":
        circuit.reset(None, lambda result: None)
    else:
        circuit.observe([event(Kind.CONTEXT_OVERFLOW, now)] * 3, view_of())
        now += 1
        circuit.observe([], view_of())


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # saving it is a rename, which would burn the fuse
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            act(*pickle.loads(Path(line.strip()).read_bytes()))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
