"""Fifty agents that write 20,000 lines a second between them, with the dashboard open."""

import json
import random
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import TURNWATCH, Bench, expect, scratch_env
from benchmarks.loads.pm2 import chatter
from benchmarks.loads.prose import Prose, stamp
from benchmarks.screens import TIMEOUT_S, key_delay_ms
from benchmarks.table import Figure
from benchmarks.terminal import terminal
from benchmarks.usage import tree_usage, wait_until_quiet

AGENTS = 50
LINES_PER_S = 20_000
_LINES_PER_CALL = 20
_TICK_S = 0.1
_ANSWERS_MS = 1000
_FLAT = 1.15


def crowd(bench: Bench) -> Iterator[Figure]:
    with scratch_env() as env:
        home = Path(env["HOME"])
        logs = [home / f"agent{number:02}-out.log" for number in range(AGENTS)]
        config = home / "crowd.toml"
        config.write_text("".join(f"[agents.{log.name[:7]}]\nlogs = '{log}'\n" for log in logs))
        written: Counter[str] = Counter()
        writer = threading.Thread(target=_write, args=(logs, bench.crowd_s, written))
        delays_ms, memory_mb = [], []
        with terminal([TURNWATCH, "--config", config], env) as screen:
            screen.wait_for("agent00", TIMEOUT_S)
            writer.start()
            while writer.is_alive():
                delays_ms.append(key_delay_ms(screen))
                memory_mb.append(tree_usage(screen.pid).rss_mb)
                writer.join(2)
            ended = time.monotonic()
            wait_until_quiet(screen.pid, TIMEOUT_S)
            behind_s = time.monotonic() - ended
        for log in logs:  # so that the counts are the dashboard's, out of its history
            log.write_bytes(b"")
        report = subprocess.check_output([TURNWATCH, "report", "--json", "--config", config], env=env)
    counts = {agent["name"]: sum(agent["counts"].values()) for agent in json.loads(report)["agents"]}
    expect("turnwatch", counts, dict(written))
    work = f"{AGENTS} agents, {LINES_PER_S:,} lines a second for {bench.crowd_s:g} s"
    yield Figure(
        f"{work}: calls", f"{written.total():,}, none lost or doubled; at rest {behind_s:.0f} s later"
    )
    answers = f"{median(delays_ms):.0f} ms, at worst {max(delays_ms):.0f} ms"
    yield Figure(f"{work}: a key", answers, median(delays_ms) < _ANSWERS_MS)
    thirds = [memory_mb[len(memory_mb) // 3], memory_mb[len(memory_mb) * 2 // 3], memory_mb[-1]]
    sizes = ", ".join(f"{size:.0f}" for size in thirds)
    yield Figure(f"{work}: memory after each third", f"{sizes} MB", thirds[2] < thirds[1] * _FLAT)


def _write(logs: list[Path], seconds: float, written: Counter[str]) -> None:
    dice = random.Random(1)
    prose = Prose(dice)
    pool = [chatter(dice, prose) for _ in range(2000)]
    calls_per_tick = round(LINES_PER_S * _TICK_S / AGENTS / _LINES_PER_CALL)
    began = time.monotonic()
    for tick in range(int(seconds / _TICK_S)):
        time.sleep(max(began + tick * _TICK_S - time.monotonic(), 0))
        prefix = f"{stamp(time.time())}: "
        for log in logs:
            lines = []
            for _ in range(calls_per_tick):
                written[log.name[:7]] += 1
                turn = written[log.name[:7]]
                lines += dice.choices(pool, k=_LINES_PER_CALL - 1)
                lines.append(f"[turn {turn}] finishReason: STOP prompt_tokens: {9000 + turn} text_chars: 80")
            with log.open("a", encoding="utf-8") as file:
                file.write("".join(f"{prefix}{line}\n" for line in lines))
