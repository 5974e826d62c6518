"""Make each workload once, and keep it with the truth about it."""

import json
import random
import shutil
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.loads.calls import KINDS
from benchmarks.loads.claude import write_claude
from benchmarks.loads.journal import write_journal
from benchmarks.loads.pm2 import write_pm2
from benchmarks.loads.shapes import SHAPES

_WRITERS = {name: partial(write_pm2, shape) for name, shape in SHAPES.items()} | {
    "claude": partial(write_claude),
    "journal": partial(write_journal, in_json=False),
    "cells": partial(write_journal, in_json=True),
}
_START = datetime(2026, 1, 7, 22, 15, 34, tzinfo=UTC).timestamp()


class Load(NamedTuple):
    folder: Path
    counts: dict[str, int]  # model calls by kind, one for each attempt
    totals: dict[str, int]


def load(form: str, megabytes: float, within: Path) -> Load:
    """A megabyte is 1,000,000 bytes."""
    folder = within / f"{form}-{megabytes:g}"
    truth = folder.with_name(f"{folder.name}.expected.json")
    if not truth.exists():  # it is written last, so a folder without it is unfinished
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        totals = _WRITERS[form](folder, int(megabytes * 1e6), _START, random.Random(1))
        counts = {kind: totals.pop(kind, 0) for kind in KINDS}
        truth.write_text(json.dumps({"counts": counts, "totals": totals}))
    return Load(folder, **json.loads(truth.read_text()))
