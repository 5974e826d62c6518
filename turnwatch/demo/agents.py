"""Four toy agents. No model is called: each follows a script, and logs in a style of its own."""

import json
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

Script = Iterator[float]  # each step does something, and gives the seconds until the next

_WORK = (
    ("read_file", "notes/plan.md", "Plan: finish the survey, then the write-up.\n"),
    ("shell", "pytest -q", "tests/test_layout.py ........ passed\n"),
    ("search", "incremental layout", "One more paper on incremental layout.\n"),
    ("write_file", "notes/survey.md", "Saved the section.\n"),
)
_FETCH = ("web_fetch", "the layout engine's changelog", "Fixed a rounding error in the grid.\n")
_FETCHED_IN_TURNS = (81, 86)


class Agent:
    def __init__(self, folder: Path, name: str) -> None:
        self.name, self.logs, self.home = name, folder / "logs", folder / name
        self.now = time.time()
        self.random = random.Random(name)
        self.logs.mkdir(exist_ok=True)
        self.home.mkdir()
        for stream in ("out", "error"):
            self.log_path(stream).touch()

    def log_path(self, stream: str) -> Path:
        return self.logs / f"{self.name}-{stream}.log"

    def log(self, text: str, stream: str = "out") -> None:
        """As `pm2 start --time` writes it."""
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(self.now))
        with self.log_path(stream).open("a", encoding="utf-8") as file:
            file.writelines(f"{stamp}: {line}\n" for line in text.split("\n"))

    def past(self) -> Script:
        """What it did before the demo began."""
        raise NotImplementedError

    def present(self) -> Script:
        raise NotImplementedError


class Lumen(Agent):
    """Prints Node objects and keeps an SQLite journal. It takes three cut streams for a stuck model."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "lumen")
        self.turn, self.prompt, self.growth = 0, 66_000, 0
        self._write("PRAGMA journal_mode = WAL")
        self._write(
            "CREATE TABLE turns (turn INTEGER, ended_at TEXT, finish_reason TEXT, prompt_tokens INTEGER,"
            " output_tokens INTEGER, reasoning_tokens INTEGER, text TEXT, tool_calls TEXT, tool_results TEXT,"
            " cached_tokens INTEGER, duration_ms INTEGER)"
        )

    def past(self) -> Script:
        self.log("lumen is up, context_window=500000")
        for _ in range(83):
            self._work()
            yield self.random.uniform(40, 61)

    def present(self) -> Script:
        self._work()
        yield 1.0
        self.turn += 1
        self.prompt += 1_200
        for strike, reasoning in enumerate((536, 536, 1_180), 1):
            self._reply(None, reasoning, None)
            self.log(f"turn {self.turn}: reasoning only, no action (strike {strike} of 3)", "error")
            yield 0.7
        self.log(f"turn {self.turn}: the model is stuck, context reset", "error")
        self.prompt = 66_000
        yield 1.5
        while True:
            self._work()
            yield self.random.uniform(1, 2)
            self.log("calling the model")
            yield self.random.uniform(4, 7)

    def _work(self) -> None:
        self.turn += 1
        self.prompt = self.prompt + self.growth if self.prompt < 450_000 else 68_000
        is_fetch = self.turn in _FETCHED_IN_TURNS
        name, target, said = _FETCH if is_fetch else _WORK[self.turn % len(_WORK)]
        self.growth = 17_400 if is_fetch else self.random.randint(900, 3_100)
        self._reply(
            "STOP", self.random.randint(150, 2_200), (name, target, said * (self.growth * 4 // len(said)))
        )

    def _reply(self, finish: str | None, reasoning: int, work: tuple[str, str, str] | None) -> None:
        output = self.random.randint(60, 140) if work else 0
        self.log(
            f"model replied {{\n  turn: {self.turn},\n"
            f"  finishReason: {repr(finish) if finish else 'undefined'},\n"
            f"  usage: {{ promptTokens: {self.prompt}, outputTokens: {output},"
            f" reasoningTokens: {reasoning} }},\n"
            f"  toolCalls: {[work[0]] if work else []},\n  text: '{'That is done.' * bool(work)}'\n}}"
        )
        ended = datetime.fromtimestamp(self.now, UTC).isoformat(timespec="milliseconds")
        calls = json.dumps([{"name": work[0], "args": {"target": work[1]}}] if work else [])
        results = json.dumps([work[2]] if work else [])
        text = "That is done, and the survey is a step further on. " * 8 if work else ""
        row = (self.turn, ended, finish, self.prompt, output, reasoning, text, calls, results)
        self._write(
            f"INSERT INTO turns VALUES ({'?, ' * 10}?)", (*row, self.prompt * 9 // 10, 1_500 + 2 * reasoning)
        )

    def _write(self, sql: str, values: tuple[object, ...] = ()) -> None:
        with closing(sqlite3.connect(self.home / "journal.db")) as journal, journal:
            journal.execute("PRAGMA synchronous = OFF")
            journal.execute(sql, values)


class Sol(Agent):
    """Reloads its session file at every wake, so once that outgrows the window it is wedged until a reset."""

    WINDOW = 200_000
    FRESH = 21_000

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "sol")
        self.session = self.home / "session.json"
        self.session.write_text(json.dumps({"tokens": 58_000}))
        (self.home / "STATE.md").write_text("# State\n\nWorking through the reading list.\n")

    def past(self) -> Script:
        for _ in range(56):
            self._wake(1_450)
            yield 75

    def present(self) -> Script:
        for wake in count():
            self._wake(17_300 if wake < 4 else 600)
            yield 3.0

    def _wake(self, growth: int) -> None:
        try:
            tokens = json.loads(self.session.read_text())["tokens"]
        except FileNotFoundError:
            tokens = self.FRESH
        if tokens > self.WINDOW:
            self.log(f"wake failed: 400 prompt is too long: {tokens} tokens > {self.WINDOW} maximum", "error")
            return
        output = self.random.randint(80, 600)
        self.log(
            f"wake stop_reason=end_turn input_tokens={tokens} output_tokens={output} text_chars={output * 3}"
        )
        self.session.write_text(json.dumps({"tokens": tokens + growth}))


class Moth(Agent):
    """Trims its history carelessly and leaves a tool's result without its call, so every request is rejected."""

    POISONED_AT = 7

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "moth")
        self.history, self.prompt = self.home / "history.json", 12_000
        self.history.write_text("sound")

    def past(self) -> Script:
        for _ in range(40):
            self._wake()
            yield 105

    def present(self) -> Script:
        for wake in count():
            if wake == self.POISONED_AT:
                self.history.write_text("poisoned")
            self._wake()
            yield 3.0

    def _wake(self) -> None:
        if not self.history.exists():
            self.history.write_text("sound")
            self.prompt = 12_000
        if self.history.read_text() == "poisoned":
            self.log(
                "wake failed: 400 messages.0: unexpected `tool_use_id` found in `tool_result` blocks", "error"
            )
            return
        self.prompt = self.prompt + self.random.randint(200, 900) if self.prompt < 150_000 else 12_000
        facts = (
            f"stop_reason=end_turn input_tokens={self.prompt} output_tokens={self.random.randint(80, 400)}"
        )
        self.log(f"reply model=claude-haiku-4-5 {facts} cost_usd={self.prompt / 1e6:.4f}")


class Wren(Agent):
    """Logs JSON lines. It meets a rate limit now and then, and hands over in good order when it is full."""

    WINDOW = 500_000
    WAKING = 70_125

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "wren")
        self.prompt = 300_000

    def past(self) -> Script:
        for _ in range(84):
            self._call(4_000)
            yield self.random.uniform(30, 70)

    def present(self) -> Script:
        while True:
            self._call(500)
            yield self.random.uniform(4, 8)

    def _call(self, growth: int) -> None:
        if self.random.random() < 0.06:
            self._record("model call failed", error="RateLimitError: rate limit reached, try again in 2s")
            return
        usage = {"prompt_tokens": self.prompt, "completion_tokens": self.random.randint(90, 700)}
        self._record("model call", finish_reason="tool_calls", usage=usage, context_window=self.WINDOW)
        self.prompt += growth
        if self.prompt > self.WINDOW * 0.95:
            self._record("window is 95% full; notes saved, context cleared")
            self.prompt = self.WAKING

    def _record(self, message: str, **fields: object) -> None:
        self.log(json.dumps({"msg": message, **fields}))
