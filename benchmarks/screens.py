"""The dashboard in a terminal, beside an empty Textual app and beside lnav."""

import os
import random
import re
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import peers
from benchmarks.bench import TURNWATCH, Bench, scratch_env
from benchmarks.loads.prose import stamp
from benchmarks.loads.sets import Load
from benchmarks.table import Figure, Pair, Result
from benchmarks.terminal import Terminal, terminal
from benchmarks.usage import cpu_percent, tree_usage, wait_until_quiet

TIMEOUT_S = 300
_APPENDS = 20
_FILLED = r"\A(?![\s\S]*Reading the past)"
_IN_HELP = "(?i:esc +close)"
_EMPTY_APP = """\
from textual.app import App; from textual.widgets import Static; \
type("Empty", (App,), {"compose": lambda self: [Static("Hello")]})().run()"""


class Live(NamedTuple):
    latency_ms: float
    idle_percent: float
    memory_mb: float


def start(bench: Bench) -> Iterator[Result]:
    load, ours, theirs = bench.load("pm2", 10), [], []
    for _ in range(bench.runs):
        ours.append(_first_screen_s([TURNWATCH, load.folder], _newest_size(load)))
        theirs.append(_first_screen_s([sys.executable, "-c", _EMPTY_APP], "Hello"))
    work = f"The verdict and gauge on screen with {bench.megabytes * 10:g} MB of logs, beside an empty Textual app"
    yield Pair(work, median(ours), median(theirs), "s", must=2.5, aim=1.5)


def live(bench: Bench) -> Iterator[Result]:
    load = bench.load("pm2")
    log = _out_log(load)
    ours = _live(bench, [TURNWATCH, load.folder], _newest_size(load), log)
    theirs = _live(bench, [peers.lnav(bench.cache), log], r"\[(tool|turn)", log)
    works = {"Append to screen": "ms", "Idle CPU": "%", f"Memory with {bench.megabytes:g} MB open": "MB"}
    for (work, unit), our, their in zip(works.items(), ours, theirs, strict=True):
        yield Pair(f"{work}, beside lnav", our, their, unit, must=1, aim=0.5)


def fill(bench: Bench) -> Iterator[Result]:
    """With a config, so that the history is kept, and then again from that history."""
    memory_mb = []
    for times in (1, 10):
        load, size = bench.load("pm2", times), f"{bench.megabytes * times:g} MB"
        with scratch_env() as env:
            config = Path(env["HOME"], "agent.toml")
            config.write_text(f"[agents.agent]\nlogs = '{load.folder}/logs/*.log'\n")
            for when in ("first", "next"):
                with terminal([TURNWATCH, "--config", config], env) as screen:
                    shown_s = screen.wait_for(_newest_size(load), TIMEOUT_S) - screen.started
                    key_ms = key_delay_ms(screen)
                    filled_s = screen.wait_for(_FILLED, TIMEOUT_S) - screen.started
                    wait_until_quiet(screen.pid, TIMEOUT_S)
                    memory_mb.append(tree_usage(screen.pid).rss_mb)
                found = (
                    f"gauge in {shown_s:.2f} s, a key in {key_ms:.0f} ms, the whole past in {filled_s:.1f} s"
                )
                yield Figure(f"The {when} start with a history, {size}", found)
    work = f"The dashboard on {bench.megabytes * 10:g} MB against {bench.megabytes:g} MB: memory"
    yield Pair(work, memory_mb[2], memory_mb[0], "MB", must=1.25)


def key_delay_ms(screen: Terminal) -> float:
    """Until the help is open. It is closed again."""
    pressed = time.monotonic()
    screen.press("?")
    delay_ms = 1000 * (screen.wait_for(_IN_HELP, TIMEOUT_S) - pressed)
    screen.press("Escape")
    screen.wait_for(rf"\A(?![\s\S]*{_IN_HELP})", TIMEOUT_S)
    return delay_ms


def _out_log(load: Load) -> Path:
    return load.folder / "logs/agent-out.log"


def _newest_size(load: Load) -> str:
    with _out_log(load).open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - 100_000, 0))
        sizes = re.findall(rb"prompt_tokens: (\d+)", log.read())
    return f"{int(sizes[-1]):,}"


def _first_screen_s(command: Sequence[str | Path], ready: str) -> float:
    with scratch_env() as env, terminal(command, env) as screen:
        return screen.wait_for(ready, TIMEOUT_S) - screen.started


def _live(bench: Bench, command: Sequence[str | Path], ready: str, log: Path) -> Live:
    size = log.stat().st_size
    try:
        with scratch_env() as env, terminal(command, env) as screen:
            screen.wait_for(ready, TIMEOUT_S)
            screen.wait_for(_FILLED, TIMEOUT_S)
            wait_until_quiet(screen.pid, TIMEOUT_S)
            idle_percent, memory_mb = cpu_percent(screen.pid, bench.idle_s), tree_usage(screen.pid).rss_mb
            delays = [_append_delay_ms(screen, log, number) for number in range(_APPENDS)]
    finally:
        os.truncate(log, size)
    return Live(median(delays), idle_percent, memory_mb)


def _append_delay_ms(screen: Terminal, log: Path, number: int) -> float:
    time.sleep(random.uniform(0.3, 0.8))  # out of step with the program's own timer
    with log.open("a") as file:
        file.write(
            f"{stamp(time.time())}: [turn {number}] finishReason: STOP prompt_tokens: 7777{number:03}\n"
        )
    written = time.monotonic()
    return 1000 * (screen.wait_for(f"7,?777,?{number:03}", TIMEOUT_S) - written)
