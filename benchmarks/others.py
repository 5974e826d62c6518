"""The measurements that need no peer."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import guard as guarding
from benchmarks import seek as seeking
from benchmarks.bench import Bench, scratch_env
from benchmarks.table import Figure
from collectors.model.phrases import sentence
from tests.stress.hostile import CAP_MB, CASES, faults_in_reading


def hostile(bench: Bench) -> Iterator[Figure]:
    for name, make in CASES.items():
        with scratch_env() as env, tempfile.TemporaryDirectory() as folder:
            case = make(Path(folder), int(bench.megabytes * 2e6))
            began = time.perf_counter()
            faults = faults_in_reading(case, env)
        found = "; ".join(faults) or f"{time.perf_counter() - began:.1f} s, one warning, no event lost"
        yield Figure(f"{sentence(name)}, within {CAP_MB} MB", found, not faults)


def seek(_: Bench) -> Iterator[Figure]:
    found = seeking.measure()
    yield Figure(
        f"Replay: a seek among {seeking.EVENTS:,} events",
        "{seek_median_ms:.1f} ms, at worst {seek_worst_ms:.1f} ms, after {index_s:.1f} s".format_map(found),
    )


def guard(_: Bench) -> Iterator[Figure]:
    found = guarding.measure()
    added = "{added_frame_median_ms:.2f} ms; {added_frame_p99_ms:.2f} ms at the 99th percentile"
    yield Figure("Guard: added to each frame", added.format_map(found))
    intact = "{streams_intact} intact in {streams_s:.1f} s".format_map(found)
    is_whole = found["streams_intact"] == guarding.STREAMS
    yield Figure(f"Guard: {guarding.STREAMS} streams at once, each cut", intact, is_whole)
