"""Small journals and logs for the tests of turns and of the report."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from collectors.model.spec import AgentSpec

START = datetime(2026, 3, 10, 17, 50, tzinfo=UTC).timestamp()


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def database(path, **tables):
    """Each table is a list of rows. Lists and objects are stored as JSON."""
    with closing(sqlite3.connect(path)) as db, db:
        for name, rows in tables.items():
            columns = list(dict.fromkeys(column for row in rows for column in row))
            db.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            cells = [[_cell(row.get(column)) for column in columns] for row in rows]
            db.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", cells)
    return AgentSpec("sol", journal=path)


def _cell(value):
    return json.dumps(value) if isinstance(value, list | dict) else value


def json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return AgentSpec("sol", journal=path)


def call(turn, seconds, text="done", finish="stop", prompt=1000, **more):
    facts = {"finish_reason": finish, "prompt_tokens": prompt, "output_tokens": 50}
    return {"turn": turn, "ts": at(seconds), "text": text, **facts, **more}


def cut(turn, seconds):
    return call(turn, seconds, "", None, 250_000, reasoning_tokens=536, output_tokens=536)


def log(path, *lines):
    """Each line is its time in seconds, and its words."""
    path.write_text("".join(f"{at(seconds)} {words}\n" for seconds, words in lines))
    return path


def answered(turn, prompt=1000):
    return f"turn {turn} finish_reason=stop prompt_tokens={prompt} output_tokens=50"
