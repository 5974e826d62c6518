"""What a running process and its descendants use. Linux only; CPU time moves in ticks of about 10 ms."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


@dataclass(frozen=True)
class Usage:
    cpu_s: float
    rss_mb: float
    pids: tuple[int, ...]


def tree_usage(root: int) -> Usage:
    """Add up a process and its descendants, with the CPU of those already reaped."""
    stats: dict[int, list[str]] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            # After the command name: [1] is the parent, [11:15] CPU ticks, [21] RSS pages.
            fields = path.read_text(errors="replace").rpartition(")")[2].split()
            stats[int(path.parent.name)] = fields
    pids: list[int] = []
    pending = [root] if root in stats else []
    while pending:
        pids.append(pending.pop())
        pending += [pid for pid, fields in stats.items() if int(fields[1]) == pids[-1]]
    ticks = sum(int(value) for pid in pids for value in stats[pid][11:15])
    pages = sum(int(stats[pid][21]) for pid in pids)
    return Usage(ticks / TICKS_PER_SECOND, round(pages * PAGE_BYTES / 1e6, 1), tuple(pids))


def cpu_percent(root: int, seconds: float) -> float:
    """Of one core."""
    before, began = tree_usage(root), time.monotonic()
    time.sleep(seconds)
    return 100 * (tree_usage(root).cpu_s - before.cpu_s) / (time.monotonic() - began)


def wait_until_quiet(root: int, timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while cpu_percent(root, 1) > 5 and time.monotonic() < deadline:
        pass
