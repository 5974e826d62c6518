"""What `turnwatch run` adds to a call and to an agent's start, beside the same agent without it."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Void, scratch_env
from benchmarks.table import Figure
from tests.support.command import COMMAND
from tests.support.provider.server import Exchange, Provider
from tests.wire.guard.frames import DONE, STOP, chunk

REQUEST_BYTES, FRAMES, CALLS = 200_000, 200, 40
MOST_CALL_MS, MOST_START_MS = 3.0, 150.0
_PAUSE_S = 0.05  # an agent does not call again at once, and the recorder works meanwhile
_PYTHON = f"""
import httpx, sys, time
messages = [dict(role=("user", "assistant")[at % 2], content="w" * {REQUEST_BYTES // 100}) for at in range(100)]
with httpx.Client() as client:
    time.sleep(1)
    for _ in range({CALLS}):
        began = time.perf_counter()
        with client.stream("POST", sys.argv[1], json=dict(model="toy", stream=True, messages=messages)) as reply:
            list(reply.iter_bytes())
        print(time.perf_counter() - began)
        time.sleep({_PAUSE_S})
"""
_NODE = f"""
const pause = (s) => new Promise((resolve) => setTimeout(resolve, s * 1000));
const message = (_, at) => ({{ role: at % 2 ? 'assistant' : 'user', content: 'w'.repeat({REQUEST_BYTES // 100}) }});
const messages = Array.from({{ length: 100 }}, message);
pause(1).then(async () => {{
  for (let call = 0; call < {CALLS}; call += 1) {{
    const began = performance.now();
    const body = JSON.stringify({{ model: 'toy', stream: true, messages }});
    for await (const _ of (await fetch(process.argv[1], {{ method: 'POST', body }})).body);
    console.log((performance.now() - began) / 1000);
    await pause({_PAUSE_S});
  }}
}});
"""
_RUNTIMES = {"Python": ([sys.executable, "-c"], _PYTHON), "Node": (["node", "-e"], _NODE)}
_RUN = [*COMMAND, "run", "--name", "timed", "--"]


def run(bench: Bench) -> Iterator[Figure]:
    with scratch_env() as env, Provider([_reply]) as provider:
        for name, (start, script) in _RUNTIMES.items():
            calls = [*start, script, f"{provider.url}/v1/chat/completions"]
            pairs = [(_call_ms([*_RUN, *calls], env), _call_ms(calls, env)) for _ in range(3)]
            yield _figure(
                f"`run`, {name}: added to a call of 200 kB and {FRAMES} frames", pairs, MOST_CALL_MS
            )
            idle = [*start, "0"]
            pairs = [(_start_ms([*_RUN, *idle], env), _start_ms(idle, env)) for _ in range(bench.runs)]
            yield _figure(f"`run`, {name}: added to the start", pairs, MOST_START_MS)


def _figure(work: str, pairs: list[tuple[float, float]], most_ms: float) -> Figure:
    tapped, plain = map(statistics.median, zip(*pairs, strict=True))
    return Figure(work, f"{tapped - plain:.1f} ms, to {plain:.1f} ms", tapped - plain < most_ms)


def _reply(exchange: Exchange) -> None:
    exchange.begin_stream()
    for _ in range(FRAMES):
        exchange.send_chunk(chunk({"content": "word "}))
    exchange.send_chunk(STOP + DONE)
    exchange.end_stream()


def _call_ms(command: list[str], env: dict[str, str]) -> float:
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if done.returncode or done.stderr:
        raise Void(done.stderr)
    return statistics.median(map(float, done.stdout.split())) * 1000


def _start_ms(command: list[str], env: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, env=env, check=True)
    took_s = time.perf_counter() - began
    time.sleep(2.5)  # until the recorder has ended
    return took_s * 1000
