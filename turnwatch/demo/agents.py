"""Three toy agents. No model is called: each follows a script, and logs in a style of its own."""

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
    ("read_file", "notes/plan.md", "Plan: finish the survey, then the write-up."),
    ("shell", "pytest -q", "118 passed"),
    ("search", "incremental layout", "4 results"),
    ("write_file", "notes/survey.md", "saved"),
)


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
        self.turn, self.prompt = 0, 92_000
        self._write("PRAGMA journal_mode = WAL")
        self._write(
            "CREATE TABLE turns (turn INTEGER, ended_at TEXT, finish_reason TEXT, prompt_tokens INTEGER,"
            " output_tokens INTEGER, reasoning_tokens INTEGER, text TEXT, tool_calls TEXT, tool_results TEXT)"
        )

    def past(self) -> Script:
        self.log("lumen is up, context_window=500000")
        for _ in range(83):
            self._work()
            yield self.random.uniform(30, 60)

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
            yield self.random.uniform(5, 9)

    def _work(self) -> None:
        self.turn += 1
        self.prompt = self.prompt + self.random.randint(900, 2_900) if self.prompt < 450_000 else 68_000
        self._reply("STOP", self.random.randint(150, 2_200), _WORK[self.turn % len(_WORK)])

    def _reply(self, finish: str | None, reasoning: int, work: tuple[str, str, str] | None) -> None:
        output = self.random.randint(60, 140) if work else 0
        self.log(
            f"model replied {{\n  turn: {self.turn},\n"
            f"  finishReason: {repr(finish) if finish else 'undefined'},\n"
            f"  usage: {{ promptTokens: {self.prompt}, outputTokens: {output},"
            f" reasoningTokens: {reasoning} }},\n"
            f"  toolCalls: {[work[0]] if work else []},\n  text: ''\n}}"
        )
        ended = datetime.fromtimestamp(self.now, UTC).isoformat(timespec="milliseconds")
        calls = json.dumps([{"name": work[0], "args": {"target": work[1]}}] if work else [])
        results = json.dumps([work[2]] if work else [])
        row = (self.turn, ended, finish, self.prompt, output, reasoning, "", calls, results)
        self._write("INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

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
