"""An SQLite journal with a row for each call."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.loads.calls import (
    EXHAUSTED,
    OVERFLOW,
    PREMATURE,
    Totals,
    finish_reason,
    overflow_message,
    simulate,
)
from benchmarks.loads.prose import Prose, stamp_ms

SCHEMA = """
CREATE TABLE turns (
    id INTEGER PRIMARY KEY,
    turn INTEGER NOT NULL,
    timestamp TEXT NOT NULL,
    session_id TEXT NOT NULL,
    model TEXT NOT NULL,
    finish_reason TEXT,
    prompt_tokens INTEGER,
    reasoning_tokens INTEGER,
    output_tokens INTEGER,
    tool_calls INTEGER,
    duration_ms INTEGER,
    error TEXT,
    reasoning TEXT,
    text TEXT,
    tool_results TEXT
)
"""
_JSON_SCHEMA = "CREATE TABLE turns (id INTEGER PRIMARY KEY, turn, timestamp, session_id, data)"
_IN_THE_CELL = [line.split()[0] for line in SCHEMA.strip().splitlines()[5:-1]]


def write_journal(out: Path, size: int, now: float, rng: random.Random, *, in_json: bool) -> Totals:
    """A premature end has a NULL finish_reason; a reset changes session_id."""
    prose = Prose(rng)
    totals: Totals = Counter()
    with closing(sqlite3.connect(out / "journal.db")) as db:
        db.execute("PRAGMA journal_mode = OFF")
        db.execute("PRAGMA synchronous = OFF")
        db.execute(_JSON_SCHEMA if in_json else SCHEMA)
        (page_size,) = db.execute("PRAGMA page_size").fetchone()
        for row_id, call in enumerate(simulate(rng, (PREMATURE, EXHAUSTED)), start=1):
            duration = rng.randint(2_000, 20_000)
            now += duration / 1000 + rng.uniform(1, 5)
            rejected = call.kind == OVERFLOW
            row = (
                row_id,
                call.turn,
                stamp_ms(now),
                f"session-{totals['resets'] + 1}",
                "example-model",
                finish_reason(call),
                None if rejected else call.prompt,
                call.reasoning,
                call.output,
                call.tools,
                duration,
                overflow_message(call) if rejected else None,
                prose.block(min(call.reasoning * 2, 8_000)),
                prose.block(call.text),
                prose.block(call.tools * rng.randint(200, 2_500)),
            )
            cells = (*row[:4], json.dumps(dict(zip(_IN_THE_CELL, row[4:], strict=True)))) if in_json else row
            db.execute(f"INSERT INTO turns VALUES ({','.join('?' * len(cells))})", cells)
            totals[call.kind] += 1
            totals["resets"] += call.reset_after
            if row_id % 16 == 0:
                (pages,) = db.execute("PRAGMA page_count").fetchone()
                if pages * page_size >= size:
                    break
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")
    return totals
