"""Write files as Hermes, pi, OpenClaw and opencode do: one small write at a time, in their own order."""

import sqlite3
import time
from collections import deque
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from itertools import count

KEY = "sk-dummy-0123456789abcdef"
TOO_LONG = "prompt is too long: 204118 tokens > 200000 maximum"
SLOW_DOWN = "Rate limit reached on tokens per min (TPM)."
# What each step of a script is to be read as.
KINDS = {
    "ok": "ok",
    "tool": "ok",
    "cut": "premature_end",
    "torn": "premature_end",
    "think": "reasoning_only",
    "exhaust": "reasoning_exhausted",
    "overflow": "context_overflow",
    "limited": "rate_limited",
    "compact": "compaction",
}
_IDS = count(1)


def append(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def execute(path, statement, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(statement, values)


def insert(path, table, **row):
    execute(
        path, f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
    )


def new_id(prefix):
    return f"{prefix}_{next(_IDS):08}"


class Writer:
    """Steps queue their writes, each with its time; `save` makes some or all of them."""

    tables = ()
    tokens = 9000

    def __init__(self, home, **options):
        self.home, self.time, self.writes = home, round(time.time()) - 900.0, deque()
        vars(self).update(options)
        self.locate()
        for table in self.tables:
            execute(self.database, f"CREATE TABLE IF NOT EXISTS {table}")
        self.begin()
        self.prompt().ok().save()

    def tick(self):
        self.time += 0.25
        return self.time

    def iso(self):
        return datetime.fromtimestamp(self.tick(), UTC).isoformat(timespec="milliseconds")[:-6] + "Z"

    def ms(self):
        return int(self.tick() * 1000)

    def line(self, path, text):
        data = text.encode() + b"\n"
        for piece in (data[: len(data) // 2], data[len(data) // 2 :]):
            self.writes.append((self.time, partial(append, path, piece)))
        return self

    def row(self, table, **row):
        self.writes.append((self.time, partial(insert, self.database, table, **row)))
        return self

    def sql(self, statement, *values):
        self.writes.append((self.time, partial(execute, self.database, statement, *values)))
        return self

    def save(self, most=None):
        for _ in range(min(len(self.writes), most or len(self.writes))):
            self.saved_at, write = self.writes.popleft()
            write()
        return self

    def play(self, *steps):
        for step in steps:
            getattr(self, step)()
        return self

    def grow(self):
        self.tokens += 100
        return self.tokens
