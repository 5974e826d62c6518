"""Write down a night of calls as a harness would, and read it back."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

from hypothesis import strategies as st

from collectors.discovery.paths import agents_in
from collectors.monitor import Monitor

START = datetime(2026, 3, 10, 23, 50, tzinfo=UTC).timestamp()
# What each step is: a finish reason, reasoning tokens and text, or else a line on standard error.
REPLIES = {
    "ok": ("stop", 300, "Done."),
    "premature_end": (None, 536, ""),
    "reasoning_only": ("stop", 700, ""),
    "reasoning_exhausted": ("length", 32_000, ""),
}
FAILURES = {
    "context_overflow": "model call failed: 400 prompt is too long: 204000 tokens > 200000 maximum",
    "rate_limited": "model call failed: RateLimitError: slow down",
    "context_reset": "the model is stuck, context reset",
}
STYLES = ("object", "pairs", "json")
nights = st.lists(st.sampled_from(["ok"] * 3 + [*REPLIES, *FAILURES]), max_size=25).map(
    lambda steps: ["ok", *steps]
)


def read(*paths):
    """The only agent in these paths, and its events."""
    (spec,) = agents_in(paths)
    return read_spec(spec)


def read_spec(spec):
    with closing(Monitor(spec)) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        return monitor.view(time.time())


def kinds(view):
    return [event.kind.value for event in view.events]


def incidents(view):
    return [incident.kind.value for incident in view.incidents]


class Night:
    """`out`, `err` and `rows` hold what each source gets, in order."""

    def __init__(self, steps, style="pairs", stamp="%Y-%m-%dT%H:%M:%S: ", pause_s=45):
        self.out, self.err, self.rows = [], [], []
        self._stamp, self._style = stamp, style
        for turn, step in enumerate(steps, 1):
            self._now = START + turn * pause_s
            self._log(
                self.out, f"[turn {turn}] Tool output of cat:\n    Error: Prompt is too long\n    naïve 🌅"
            )
            if step in FAILURES:
                self._fail(turn, step)
            else:
                self._reply(turn, step)

    def _log(self, stream, text):
        stamp = datetime.fromtimestamp(self._now, UTC).strftime(self._stamp)
        stream.append("".join(f"{stamp}{line}\n" for line in text.split("\n")).encode())

    def _fail(self, turn, step):
        self._log(self.err, f"[turn {turn}] {FAILURES[step]}\n    at ask (agent.js:10:3)")
        if step != "context_reset":
            self.rows.append((turn, self._now, None, None, None, None, None, FAILURES[step]))

    def _reply(self, turn, step):
        finish, reasoning, text = REPLIES[step]
        usage = {
            "prompt_tokens": 9000 + turn,
            "completion_tokens": reasoning + len(text),
            "reasoning_tokens": reasoning,
        }
        if self._style == "json":
            line = json.dumps(
                {"msg": "reply", "turn": turn, "finish_reason": finish, "usage": usage, "text": text}
            )
        elif self._style == "pairs":
            pairs = " ".join(f"{name}={count}" for name, count in usage.items())
            line = f"reply turn={turn} finish_reason={finish} {pairs} text_chars={len(text)}"
        else:
            inner = ",\n".join(f"    {name}: {count}" for name, count in usage.items())
            shown = repr(finish) if finish else "undefined"
            line = f"reply {{\n  turn: {turn},\n  finishReason: {shown},\n"
            line += f"  usage: {{\n{inner}\n  }},\n  text: {text!r}\n}}"
        self._log(self.out, line)
        if not text:
            self._log(self.err, f"[turn {turn}] warning: the model spent all its tokens on reasoning")
        self.rows.append((turn, self._now, finish, *usage.values(), text, None))

    def write(self, folder, *, journal=False):
        folder.mkdir(exist_ok=True)
        (folder / "sol-out.log").write_bytes(b"".join(self.out))
        (folder / "sol-error.log").write_bytes(b"".join(self.err))
        if journal:
            add_rows(folder / "journal.db", self.rows)
        return folder


def add_rows(path, rows):
    with closing(sqlite3.connect(path)) as journal, journal:
        journal.execute("PRAGMA synchronous = OFF")
        journal.execute(
            "CREATE TABLE IF NOT EXISTS turns (turn, ended_at, finish_reason, prompt_tokens, completion_tokens,"
            " reasoning_tokens, text, error)"
        )
        journal.executemany("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def append(path, data):
    with path.open("ab") as file:
        file.write(data.encode() if isinstance(data, str) else data)


def write_in_pieces(night, folder, random):
    """Yields after each write. The pieces are cut anywhere, and the three files take turns at random."""
    left = {
        "sol-out.log": b"".join(night.out),
        "sol-error.log": b"".join(night.err),
        "journal.db": night.rows,
    }
    while left := {name: rest for name, rest in left.items() if rest}:
        name = random.choice(sorted(left))
        size = random.randint(1, 3) if name == "journal.db" else random.choice((7, 90, 400, 1500))
        (add_rows if name == "journal.db" else append)(folder / name, left[name][:size])
        left[name] = left[name][size:]
        yield
