"""Journals of many batches."""

import sqlite3
from contextlib import closing

import pytest

from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from tests.support.night import START, read


def write(path, **tables):
    with closing(sqlite3.connect(path)) as journal, journal:
        journal.execute("PRAGMA synchronous = OFF")
        for name, rows in tables.items():
            journal.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            marks = ", ".join("?" * len(rows[0]))
            journal.executemany(f"INSERT INTO {name} VALUES ({marks})", [[*row.values()] for row in rows])
    return path


def events_in(path):
    events = []
    with closing(Monitor(AgentSpec("sol", (), journal=path), on_settled=events.extend)) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        return events + monitor.recent_events()


@pytest.mark.slow
def test_two_tables_of_different_lengths_are_read_in_step(tmp_path):
    messages, usage = [], []
    for turn in range(1, 3001):
        at = START + 60 * turn
        messages += [
            {"created_at": at - 9, "turn": turn, "role": role, "content": "Some words."}
            for role in ("user", "tool", "tool")
        ]
        messages.append({"created_at": at, "turn": turn, "role": "assistant", "content": "An answer."})
        usage.append({"created_at": at, "turn": turn, "prompt_tokens": 900 + turn, "finish_reason": "stop"})
    path = write(tmp_path / "journal.db", messages=messages, usage=usage)
    assert read(path).counts == {"ok": 3000}
    assert [event.turn for event in events_in(path)] == list(range(1, 3001))


def test_many_resets_in_a_table_of_their_own_keep_their_places(tmp_path):
    calls = [
        {"created_at": START + 60 * n, "prompt_tokens": 900, "finish_reason": "stop"} for n in range(4000)
    ]
    resets = [{"reset_at": START + 600 * n + 30, "reason": "nightly"} for n in range(400)]
    times = [event.time for event in events_in(write(tmp_path / "j.db", turns=calls, context_resets=resets))]
    assert (len(times), times) == (4400, sorted(times))


def test_rare_resets_among_other_rows_keep_their_places_whatever_the_keys(tmp_path):
    calls = [{"ts": START + 60 * n, "prompt_tokens": 900, "finish_reason": "stop"} for n in range(4000)]
    others = [
        {"ts": START + 60 * n + 30, "event": "context_reset" if n % 900 == 899 else "heartbeat"}
        for n in range(4000)
    ]
    path = write(tmp_path / "journal.db", llm_calls=calls, turn_events=others)
    with closing(sqlite3.connect(path)) as journal, journal:
        journal.execute("UPDATE turn_events SET rowid = rowid + 100000")  # as after pruning
    times = [event.time for event in events_in(path)]
    assert (len(times), times) == (4004, sorted(times))
