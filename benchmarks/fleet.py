"""What `watch` costs for each agent that is quiet."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.bench import TURNWATCH, Bench, expect, scratch_env
from benchmarks.loads.prose import stamp
from benchmarks.screens import TIMEOUT_S
from benchmarks.table import Pair
from benchmarks.usage import tree_usage, wait_until_quiet

_PAST_CALLS = 20
_CALL_EVERY_S = 0.5
_START_S = 3.0
_SETTLING_S = 8.0


def fleet(bench: Bench) -> Iterator[Pair]:
    runs = [
        (_cpu_percent(100, bench.idle_s), _cpu_percent(10, bench.idle_s)) for _ in range(min(bench.runs, 3))
    ]
    work = "`watch` with 100 agents against 10, one of them making two calls a second: CPU"
    yield Pair(work, median(run[0] for run in runs), median(run[1] for run in runs), "%", must=2, aim=1)


def _cpu_percent(agents: int, seconds: float) -> float:
    with scratch_env() as env:
        home = Path(env["HOME"])
        (home / "logs").mkdir()
        logs = [home / f"logs/agent{number:03}-out.log" for number in range(agents)]
        for log in logs:
            log.write_text(
                "".join(_call(turn, time.time() - 60 * (_PAST_CALLS - turn)) for turn in range(_PAST_CALLS))
            )
        config, printed = home / "fleet.toml", home / "printed"
        config.write_text("".join(f"[agents.{log.name[:8]}]\nlogs = '{log}'\n" for log in logs))
        command: list[str | Path] = [TURNWATCH, "watch", "--json", "--config", config]
        with printed.open("w") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out) as watch:
            try:
                time.sleep(_START_S)
                wait_until_quiet(watch.pid, TIMEOUT_S)
                time.sleep(_SETTLING_S)
                calls = int(seconds / _CALL_EVERY_S)
                before, began = tree_usage(watch.pid), time.monotonic()
                for turn in range(_PAST_CALLS, _PAST_CALLS + calls):
                    with logs[0].open("a") as file:
                        file.write(_call(turn, time.time()))
                    time.sleep(_CALL_EVERY_S)
                percent = 100 * (tree_usage(watch.pid).cpu_s - before.cpu_s) / (time.monotonic() - began)
                time.sleep(_START_S)
            finally:
                watch.terminate()
        expect("turnwatch", printed.read_text().count('"prompt_tokens"'), calls)
    return percent


def _call(turn: int, at: float) -> str:
    return f"{stamp(at)}: [turn {turn}] finishReason: STOP prompt_tokens: {9000 + turn} text_chars: 80\n"
