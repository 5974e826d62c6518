"""A tail against a model of what was written, with truncations and deletions that leave no copy."""

import os
import shutil
from contextlib import closing
from random import Random

import pytest

from collectors.sources.tail import Tail
from tests.collectors.sources.logs.test_tail import drain
from tests.support.night import append

ACTIONS = ["write"] * 5 + ["read"] * 3 + ["truncate", "delete", "rename", "copy", "restart"]


@pytest.mark.parametrize("seed", range(100))
def test_every_line_that_is_on_disk_at_a_look_is_read_once_and_in_order(tmp_path, seed):
    random, log = Random(seed), tmp_path / "sol-out.log"
    tail, due, seen = Tail(log), set(), []
    for step, action in enumerate([*random.choices(ACTIONS, k=60), "write", "read"]):
        copy = log.with_name(f"sol-out__2026-03-10_17-00-{step:02}.log")
        if action == "write":
            append(log, f"{step} {'x' * random.randrange(400)}\n")
        elif action == "read":
            seen += [int(line.split()[0]) for line in drain(tail).splitlines()]
            if log.exists() and log.stat().st_size:  # until then, it may still be written under its old name
                lines = (line for file in tmp_path.iterdir() for line in file.read_text().splitlines())
                due |= {int(line.split()[0]) for line in lines}
                assert due <= set(seen)
        elif action == "restart":
            with closing(tail) as old:
                tail = Tail(log)
                tail.resume(old.bookmark())
        elif log.exists():
            _take_away(log, copy, action)
    tail.close()
    assert len(seen) == len(set(seen))
    assert [line for line in seen if line in due] == sorted(due)


def _take_away(log, copy, how):
    if how == "delete":
        log.unlink()
    elif how == "rename":
        log.rename(copy)
    else:
        if how == "copy":
            shutil.copy(log, copy)
        os.truncate(log, 0)
