"""Logs as `pm2 --time` writes them: a call to about twenty lines of other things."""

import json
import random
import sysconfig
from collections import Counter
from pathlib import Path

from benchmarks.loads.calls import EXHAUSTED, OVERFLOW, PREMATURE, Totals, overflow_message, simulate
from benchmarks.loads.prose import NON_ASCII, TOOLS, WORDS, Prose, stamp
from benchmarks.loads.shapes import Shape


def chatter(rng: random.Random, prose: Prose) -> str:
    """One log line that says nothing about a model call."""
    roll, n = rng.random(), rng.randint(1, 9_999)
    tool, word = rng.choice(TOOLS), rng.choice(WORDS)
    if roll < 0.004:
        return f"[tool] {tool} result: {prose.line(rng.randint(1_000, 9_000))}"
    if roll < 0.05:
        return f"[notepad] saved {word}.md: {rng.choice(NON_ASCII)} {prose.line(40)}"
    if roll < 0.08:
        return f"\x1b[32minfo\x1b[39m [git] {rng.getrandbits(28):07x} {prose.line(50)}"
    if roll < 0.20:
        return json.dumps({"level": "debug", "mod": word, "ms": n, "msg": prose.line(50)})
    return rng.choice(
        (
            f"[tool] {tool} started path=src/{word}/{rng.choice(WORDS)}.ts",
            f"[tool] {tool} finished in {n}ms ({n * 7} bytes)",
            f"[http] GET https://example.com/{word}/{n} 200 {n % 900}ms",
            f"[daemon] heartbeat rss={100 + n % 300}MB queue={n % 9} uptime={n * 31}s",
            f"[memory] indexed {n % 200} notes, {prose.line(rng.randint(20, 120))}",
            f"[scheduler] next wake in {n % 300}s",
            f"  {prose.line(rng.randint(30, 200))}",
        )
    )


def tool_outputs() -> list[str]:
    """Filler has fifty words. Real text has thousands, and many of them begin a rule's phrase."""
    library = Path(sysconfig.get_path("stdlib"))
    files = [*sorted(library.glob("*.py")), library / "pydoc_data/topics.py"]
    lines = (line.strip() for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return [f"[tool] output: {line}" for line in lines if line]


def write_pm2(shape: Shape, out: Path, size: int, now: float, rng: random.Random) -> Totals:
    """Calls go to the out log, except overflows, which go to the error log."""
    prose = Prose(rng)
    pool = [f"{chatter(rng, prose)}\n".encode() for _ in range(20_000)]
    pool += [f"{line}\n".encode() for line in tool_outputs()] if shape.has_real_text else []
    totals: Totals = Counter()
    written = 0
    logs = out / "logs"
    logs.mkdir()
    with (
        (logs / "agent-out.log").open("wb") as stdout,
        (logs / "agent-error.log").open("wb") as stderr,
    ):
        for call in simulate(rng, (PREMATURE, EXHAUSTED)):
            lines = rng.choices(pool, k=rng.randint(8, 30))
            prefix = f"{stamp(now)}: ".encode()
            written += stdout.write(prefix + prefix.join(lines))
            totals["lines"] += len(lines)

            now += rng.randint(2, 20)
            outs: list[str] = []
            errors: list[str] = []
            if call.kind == OVERFLOW:
                errors.append(f"[turn {call.turn}] API error 400: {overflow_message(call)}")
            else:
                outs += shape.lines(call, rng)
            if call.reset_after:
                why = "context overflow" if call.kind == OVERFLOW else "empty responses"
                outs.append(f"[harness] Emergency context reset ({why})")
            if rng.random() < 0.03:
                errors.append(f"[tool] {rng.choice(TOOLS)} failed: ENOENT: no such file")
                errors.append("    at async runTool (/srv/agent/dist/tools.js:88:17)")
            for stream, messages in ((stdout, outs), (stderr, errors)):
                for message in messages:
                    written += stream.write(f"{stamp(now)}: {message}\n".encode())
                    totals["lines"] += 1
            totals[call.kind] += 1
            totals["resets"] += call.reset_after
            now += rng.randint(1, 5)
            if written >= size:
                break
    return totals
