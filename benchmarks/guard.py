"""What the guard adds to a stream, beside a direct connection: python -m benchmarks.guard"""

import http.client
import json
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.support.provider.server import Exchange, Provider
from tests.wire.guard.frames import DONE, STOP, THINK, chunk
from tests.wire.guard.running import PATHS, RunningGuard

FRAMES = 500
FRAME_GAP_S = 0.005
STREAMS = 100
FRAMES_PER_STREAM = 50
TIMEOUT_S = 60


def measure() -> dict[str, float]:
    with Provider() as provider, RunningGuard(provider.url) as guard:
        direct, guarded = frame_delays_ms(provider, provider.url), frame_delays_ms(provider, guard.url)
        began = time.perf_counter()
        intact = intact_streams(provider, guard.url, STREAMS)
        took_s = time.perf_counter() - began
    figures = {}
    for name, percentile in (("median", 50), ("p99", 99)):
        alone, behind = (statistics.quantiles(one, n=100)[percentile - 1] for one in (direct, guarded))
        figures |= {f"direct_frame_{name}_ms": alone, f"added_frame_{name}_ms": behind - alone}
    return figures | {"streams": STREAMS, "streams_intact": intact, "streams_s": took_s}


def frame_delays_ms(provider: Provider, url: str) -> list[float]:
    """Each frame carries the time at which the provider sent it."""

    def stamped(exchange: Exchange) -> None:
        exchange.begin_stream()
        for _ in range(FRAMES):
            time.sleep(FRAME_GAP_S)
            exchange.send_chunk(chunk({"content": str(time.perf_counter())}))
        exchange.send_chunk(STOP + DONE)
        exchange.end_stream()

    provider.play([stamped])
    return [(time.perf_counter() - float(text)) * 1000 for text in _texts(url, "timed")]


def intact_streams(provider: Provider, url: str, streams: int) -> int:
    """Every stream is cut once. Its second attempt waits until all are open, and then says its own name."""
    all_open = threading.Barrier(streams)
    was_cut: set[str] = set()

    def words_of(name: str) -> list[str]:
        return [f"{name}:{number}" for number in range(FRAMES_PER_STREAM)]

    def named(exchange: Exchange) -> None:
        name = exchange.asked.json["model"]
        exchange.begin_stream()
        exchange.send_chunk(THINK)
        if name in was_cut:
            all_open.wait(TIMEOUT_S)
            for word in words_of(name):
                exchange.send_chunk(chunk({"content": word}))
                time.sleep(FRAME_GAP_S)
            exchange.send_chunk(STOP + DONE)
        was_cut.add(name)
        exchange.end_stream()

    provider.play([named])
    with ThreadPoolExecutor(streams) as pool:
        names = [f"stream-{number}" for number in range(streams)]
        return sum(pool.map(lambda name: list(_texts(url, name)) == words_of(name), names))


def _texts(url: str, model: str) -> Iterator[str]:
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=TIMEOUT_S)) as connection:
        connection.request("POST", PATHS["chat"], json.dumps({"model": model, "stream": True}))
        for line in connection.getresponse():
            if b'"content"' in line:
                yield json.loads(line.removeprefix(b"data: "))["choices"][0]["delta"]["content"]


def main() -> None:
    for name, value in measure().items():
        print(f"{name:<24} {value:8.2f}")


if __name__ == "__main__":
    main()
