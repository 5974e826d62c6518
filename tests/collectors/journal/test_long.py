"""Journals of many batches."""

import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.journal import rows as table_rows
from collectors.journal.forms import Forms
from collectors.monitor import Monitor
from collectors.spec import AgentSpec
from tests.night import START, read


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
        return events + monitor.intake.recent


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


COUNTS = [None, 0, 1, 200, 503, 7000, 10**9]
WORDS = [None, "", " ", "An answer. ", "é" * 1100, "42", '{"a": 1}', "<think>hm</think>", b"\xff bytes"]
COLUMNS = {
    "finish_reason": ["stop", "stop", "length", "tool_calls", None, ""],
    "prompt_tokens": COUNTS,
    "input_tokens": COUNTS,
    "cache_read_input_tokens": COUNTS,
    "output_tokens": COUNTS,
    "total_tokens": COUNTS,
    "reasoning_tokens": COUNTS,
    "turn": COUNTS,
    "status": [200, 429, "completed", "started", None],
    "tool_calls": [0, 1, 3, '[{"name": "shell"}]'],
    "tool_results": WORDS,
    "text": WORDS,
    "reply": WORDS,
    "reasoning": WORDS,
    "error": [None, None, "prompt is too long"],
    "session_id": ["a", "b-2", "MainThread", "sk-abcdefghijklmnop", 7],
    "response_id": ["msg_1", "msg_2", "other", None],
    "model": ["m-1", "100%"],
    "duration_ms": COUNTS,
}
TIMES = [
    lambda at: at,
    lambda at: int(at * 1000),
    lambda at: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at)),
    lambda at: time.strftime("%Y-%m-%dT%H:%M:%S.250Z", time.gmtime(at)),
]


@settings(max_examples=60)
@given(
    st.sets(st.sampled_from(sorted(COLUMNS)), min_size=2, max_size=7),
    st.sampled_from(["created_at", "started_at"]),
    st.sampled_from(TIMES),
    st.randoms(use_true_random=True),
)
def test_rows_read_by_their_forms_are_as_if_read_one_by_one(tmp_path_factory, names, when, stamp, random):
    cells = {name: random.choices(COLUMNS[name], k=2) for name in sorted(names | {"finish_reason"})}
    rows = [
        {when: stamp(START + 60 * n)}
        | {name: varied(random.choice(some), random) for name, some in cells.items()}
        for n in range(200)
    ]
    path = write(tmp_path_factory.mktemp("forms") / "journal.db", turns=rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_rows, "BATCH_ROWS", 70)
        patch.setattr("collectors.journal.source.BATCH_ROWS", 70)
        by_forms = events_in(path)
        patch.setattr(Forms, "_learn", lambda *_: None)
        assert events_in(path) == by_forms


def varied(cell, random):
    if cell == 7000:
        return random.randrange(1, 9000)
    return cell * random.randint(1, 5) if cell == "An answer. " else cell


def test_an_ordinary_table_has_few_of_its_rows_interpreted(tmp_path, monkeypatch):
    interpreted, interpret = [], table_rows.interpret_fields
    monkeypatch.setattr(
        table_rows,
        "interpret_fields",
        lambda *given, **how: interpreted.append(1) or interpret(*given, **how),
    )
    rows = [
        {
            "ts": START + n,
            "session": f"s{n // 9}",
            "finish_reason": "stop",
            "prompt_tokens": n,
            "text": "a" * n,
        }
        for n in range(1, 3101)
    ]
    assert [event.prompt_tokens for event in events_in(write(tmp_path / "j.db", turns=rows))] == [
        *range(1, 3101)
    ]
    assert len(interpreted) < 300
