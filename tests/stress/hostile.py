"""Files that could bring a reader down, each between calls that must still be read."""

import gzip
import json
import os
import resource
import subprocess
from collections import Counter
from pathlib import Path
from random import Random
from typing import NamedTuple

from tests.support.command import COMMAND
from tests.support.night import Night, add_rows

CAP_MB = 400
NIGHT = Night(["ok"] * 20)
BEFORE, AFTER = b"".join(NIGHT.out[:20]), b"".join(NIGHT.out[20:])
_CHUNK = 1 << 20


class Case(NamedTuple):
    folder: Path
    culprit: Path


def _between_calls(folder, pieces):
    log = folder / "sol-out.log"
    with log.open("wb") as file:
        file.write(BEFORE)
        file.writelines(pieces)
        file.write(AFTER)
    return Case(folder, log)


def _beside_calls(folder, name, data):
    _between_calls(folder, ())
    (folder / name).write_bytes(data)
    return Case(folder, folder / name)


def long_line(folder, size):
    return _between_calls(folder, [b"x" * _CHUNK] * (size // _CHUNK) + [b"\n"])


def binary_junk(folder, size):
    return _between_calls(folder, [Random(1).randbytes(_CHUNK)] * (size // _CHUNK // 4) + [b"\n"])


def gap_of_nuls(folder, size):
    return _between_calls(folder, [bytes(_CHUNK)] * (size // _CHUNK))


def deep_json(folder, _):
    return _between_calls(folder, [b'{"usage":' * 200_000, b"1", b"}" * 200_000, b"\n"])


def unclosed_object(folder, size):
    fields = b"  usage: { tokens_so_far: [1, 2, 3],\n" * (_CHUNK // 37)
    return _between_calls(folder, [b"state {\n"] + [fields] * (size // _CHUNK // 4))


def broken_gzip(folder, _):
    return _beside_calls(
        folder, "sol-out.log.1.gz", gzip.compress(Random(1).randbytes(50_000).hex("\n").encode())[:-999]
    )


def endless_gzip(folder, size):
    """It unpacks to a hundred times the size."""
    member = gzip.compress(b"tick\n" * (_CHUNK * 2))
    return _beside_calls(folder, "sol-out.log.1.gz", member * (size * 10 // _CHUNK))


def corrupt_database(folder, _):
    add_rows(folder / "journal.db", NIGHT.rows)
    data = (folder / "journal.db").read_bytes()
    return _beside_calls(folder, "journal.db", data[:100] + Random(1).randbytes(len(data) - 100))


CASES = {
    "an enormous line": long_line,
    "binary junk": binary_junk,
    "a gap of NUL bytes": gap_of_nuls,
    "deeply nested JSON": deep_json,
    "an object that never closes": unclosed_object,
    "a broken gzip": broken_gzip,
    "an endless gzip": endless_gzip,
    "a corrupt database": corrupt_database,
}


def faults_in_reading(case, env=None):
    """What `report` got wrong; nothing if it kept within the cap, warned once and read every call."""
    done = subprocess.run(
        [*COMMAND, "report", "--json", case.folder],
        env=env or os.environ,
        cwd=case.folder,
        capture_output=True,
        text=True,
        timeout=150,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP_MB * 10**6,) * 2),
    )
    if done.returncode:
        return [f"exit {done.returncode}: {done.stderr[-300:]}"]
    counts = sum((Counter(agent["counts"]) for agent in json.loads(done.stdout)["agents"]), Counter())
    warnings = done.stderr.splitlines()
    faults = [] if counts == {"ok": 20} else [f"counted {dict(counts)}"]
    return (
        faults if len(warnings) == 1 and str(case.culprit) in warnings[0] else [*faults, f"warned {warnings}"]
    )
