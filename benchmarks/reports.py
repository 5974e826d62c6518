"""`turnwatch report` over everything, beside a peer that reads the same files."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from benchmarks import peers
from benchmarks.bench import TURNWATCH, Bench, Run, expect, timed
from benchmarks.loads.calls import KINDS
from benchmarks.loads.sets import Load
from benchmarks.loads.shapes import SHAPES
from benchmarks.table import Pair

_EVERY_ROW = (
    "import sqlite3, sys; print(sum(1 for _ in sqlite3.connect(sys.argv[1], uri=True).execute(sys.argv[2])))"
)
# A child's peak counts its parent's size, so the parent has to be small.
_PEAK_MB = """\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6, file=sys.stderr)"""


def pm2(bench: Bench) -> Iterator[Pair]:
    yield _beside_lnav(bench, "pm2", 1, must=3)


def shapes(bench: Bench) -> Iterator[Pair]:
    yield from (_beside_lnav(bench, name, 0.5, must=2) for name in SHAPES if name != "pm2")


def _beside_lnav(bench: Bench, name: str, times: float, must: float) -> Pair:
    shape, load, lnav = SHAPES[name], bench.load(name, times), peers.lnav(bench.cache)
    phrases = (phrase.replace("'", "''") for phrase in (*shape.phrases, "Prompt is too long"))
    sums = ", ".join(f"sum(log_body LIKE '%{phrase}%')" for phrase in phrases)
    query = ["-c", f";SELECT {sums} FROM generic_log", "-c", ":write-csv-to -"]

    def theirs() -> Run:
        run = timed([lnav, "-n", *query, *load.folder.glob("logs/*.log")])
        expect("lnav", run.out.split()[-1], ",".join(str(load.counts[kind]) for kind in KINDS))
        return run

    config = load.folder.with_name(f"{name}.toml")
    config.write_text(shape.config)
    options = ("--config", str(config)) if shape.config else ()
    work = (
        f"`report` on {bench.megabytes * times:g} MB of PM2 logs with {shape.described}: speed, beside lnav"
    )
    return Pair(work, *_by_turns(bench, load, theirs, *options), "s", must=must, aim=10, is_speed=True)


def claude(bench: Bench) -> Iterator[Pair]:
    load, ccusage = bench.load("claude"), peers.ccusage(bench.cache)

    def theirs() -> Run:
        run = timed([ccusage, "session", "--json", "--offline"], CLAUDE_CONFIG_DIR=str(load.folder))
        expect("ccusage", json.loads(run.out)["totals"]["outputTokens"], load.totals["output_tokens"])
        return run

    work = f"`report` on {bench.megabytes:g} MB of Claude Code transcripts: time, beside `ccusage session`"
    yield Pair(work, *_by_turns(bench, load, theirs), "s", must=2, aim=1)


def journal(bench: Bench) -> Iterator[Pair]:
    for form, described in (("journal", "a column for each fact"), ("cells", "JSON in a cell")):
        load = bench.load(form)
        work = (
            f"`report` on a {bench.megabytes:g} MB journal with {described}: time, beside reading every row"
        )
        yield Pair(work, *_by_turns(bench, load, partial(_read_every_row, load)), "s", must=5, aim=2)


def _read_every_row(load: Load) -> Run:
    address = f"{(load.folder / 'journal.db').as_uri()}?immutable=1"
    run = timed([sys.executable, "-c", _EVERY_ROW, address, "SELECT * FROM turns"])
    expect("sqlite3", int(run.out), sum(load.counts.values()))
    return run


def scale(bench: Bench) -> Iterator[Pair]:
    loads = bench.load("pm2"), bench.load("pm2", 10)
    measured = partial(report, through=(sys.executable, "-c", _PEAK_MB))
    small, large = [measured(loads[0]) for _ in range(bench.runs)], measured(loads[1])
    work = f"`report` on {bench.megabytes * 10:g} MB against {bench.megabytes:g} MB"
    yield Pair(f"{work}: time", large.wall_s, median(run.wall_s for run in small), "s", must=11)
    yield Pair(f"{work}: memory", float(large.err), median(float(run.err) for run in small), "MB", must=1.25)


def report(load: Load, *options: str, through: Sequence[str] = ()) -> Run:
    run = timed([*through, TURNWATCH, "report", "--json", *options, load.folder])
    counts = sum((Counter(agent["counts"]) for agent in json.loads(run.out)["agents"]), Counter())
    # A journal shows a reset only as a new session id, which is no event.
    resets = counts.pop("context_reset", 0) + counts.pop("compaction", 0)
    expect("turnwatch", dict(counts), {kind: count for kind, count in load.counts.items() if count})
    if not (load.folder / "journal.db").exists():
        expect("turnwatch, of resets,", resets, load.totals["resets"])
    return run


def _by_turns(bench: Bench, load: Load, theirs: Callable[[], Run], *options: str) -> tuple[float, float]:
    """One after the other, so that both meet the same load on the machine."""
    pairs = [(report(load, *options).wall_s, theirs().wall_s) for _ in range(bench.runs)]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)
