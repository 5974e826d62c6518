import sqlite3
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from collectors.model.events import Event, Evidence, Kind
from collectors.model.spec import AgentSpec
from collectors.model.turn import MAX_ATTEMPTS, ToolUse
from collectors.turns.assembly import assemble
from collectors.turns.lookup import NoJournal, last_good_turn, numbered_turn, search_turns, turn_of_event
from collectors.turns.records import JournalEntry
from tests.collectors.turns.journals import START, answered, at, call, cut, database, json_lines, log

LS = '{"path": "."}'
OPENAI_CALL = {"id": "c1", "type": "function", "function": {"name": "ls", "arguments": LS}}
OPENAI = {"role": "assistant", "content": "Looking.", "reasoning_content": "Hm.", "tool_calls": [OPENAI_CALL]}
BLOCKS = [
    {"type": "thinking", "thinking": "Hm.", "signature": "x"},
    {"type": "text", "text": "Looking."},
    {"type": "tool_use", "id": "c1", "name": "ls", "input": {"path": "."}},
]
PARTS = [
    {"text": "Hm.", "thought": True},
    {"text": "Looking."},
    {"functionCall": {"name": "ls", "args": {"path": "."}}},
]
ITEMS = [
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
    {"type": "function_call", "call_id": "c1", "name": "ls", "arguments": LS},
]
ASKED = {"role": "user", "content": "List it."}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "a.txt"}
SHAPES = {
    "a row per call": [
        call(1, 0, "Looking.", prompt=9, user_message="List it.", reasoning="Hm.")
        | {"tool_calls": [{"name": "ls", "args": {"path": "."}}], "tool_results": ["a.txt"]}
    ],
    "messages": [{"role": "system", "content": "Be good."}, ASKED, OPENAI, RESULT],
    "blocks": [
        ASKED,
        {"role": "assistant", "content": BLOCKS, "stop_reason": "tool_use"},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "a.txt"}]},
    ],
    "parts": [
        {"role": "user", "parts": [{"text": "List it."}]},
        {"role": "model", "parts": PARTS},
        {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": "a.txt"}}]},
    ],
    "payloads": [
        {"type": "user_message", "payload": {"text": "List it."}},
        {
            "type": "llm_response",
            "payload": {"choices": [{"message": OPENAI, "finish_reason": "tool_calls"}]},
        },
        {"type": "tool_result", "payload": {"name": "ls", "output": "a.txt"}},
    ],
    "items": [
        {"input": "List it.", "response": {"status": "completed", "output": ITEMS}},
        {"type": "function_call_output", "call_id": "c1", "output": "a.txt"},
    ],
    "an event for each piece": [
        {"event": "user", "text": "List it."},
        {"event": "thinking", "text": "Hm."},
        {"event": "assistant", "text": "Looking.", "finish_reason": "tool_calls"},
        {"event": "tool_call", "name": "ls", "args": {"path": "."}},
        {"event": "tool_result", "name": "ls", "result": "a.txt"},
    ],
    "requests and responses": [
        {"request": {"messages": [ASKED]}, "response": {"content": BLOCKS, "stop_reason": "tool_use"}},
        {
            "request": {"messages": [ASKED, OPENAI, RESULT]},
            "response": {"content": [{"type": "text", "text": "One file."}], "stop_reason": "end_turn"},
        },
    ],
}


@pytest.fixture(params=["sqlite", "jsonl"])
def journal(request, tmp_path):
    if request.param == "sqlite":
        return lambda rows: database(tmp_path / "journal.db", turns=rows)
    return lambda rows: json_lines(tmp_path / "journal.jsonl", rows)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_turn(journal, shape):
    turn = numbered_turn(journal(SHAPES[shape]), 1)
    first = turn.attempts[0]
    assert (turn.prompt, first.text, first.reasoning) == ("List it.", "Looking.", "Hm.")
    assert first.tools == (ToolUse("ls", LS, "a.txt"),)
    assert first.event.kind is Kind.OK
    assert len(turn.attempts) == (2 if shape == "requests and responses" else 1)


def test_a_turn_holds_its_attempts_however_far_into_the_journal(journal):
    spec = journal([*(call(n, n) for n in range(1, 250)), cut(250, 300), call(250, 301, "at last")])
    turn = numbered_turn(spec, 250)
    assert [one.event.kind for one in turn.attempts] == [Kind.PREMATURE_END, Kind.OK]
    assert (turn.attempts[1].text, turn.by_place, turn.time) == ("at last", False, START + 301)
    assert numbered_turn(spec, 251) is None


def test_without_numbers_each_prompt_begins_a_turn(journal):
    rows = [ASKED, OPENAI, RESULT, {"role": "assistant", "content": "One."}]
    spec = journal([*rows, {"role": "user", "content": "Again."}, {"role": "assistant", "content": "Two."}])
    assert len(numbered_turn(spec, 1).attempts) == 2
    assert (numbered_turn(spec, 2).prompt, numbered_turn(spec, 2).by_place) == ("Again.", True)


def test_numbers_that_start_again_give_the_latest_and_an_event_its_own(journal):
    spec = journal([call(n, day * 500 + n, f"run {day}") for day in range(3) for n in range(1, 70)])
    latest = numbered_turn(spec, 60)
    assert (latest.attempts[0].text, latest.namesakes) == ("run 2", 2)
    logged = Event(Kind.OK, "", START + 561, 60, (Evidence("out.log", "", 7),))
    second = turn_of_event(spec, logged)
    assert second.attempts[0].text == "run 1"
    assert turn_of_event(spec, replace(second.attempts[0].event, time=None, turn=None)) == second
    assert turn_of_event(spec, replace(logged, time=START + 9e5)) is None


def test_sessions_side_by_side_keep_their_own_turns(journal):
    rows = [call(1, n, f"{name}{n}", session_id=name) for n in range(2) for name in "ab"]
    turns = search_turns(journal(rows), "1", 9)
    assert [[one.text for one in turn.attempts] for turn in turns] == [["a0", "a1"], ["b0", "b1"]]


def test_tool_calls_come_from_their_own_table_though_old_turns_were_pruned(tmp_path):
    tools = [{"turn_id": n, "name": "ls", "args": LS, "result": f"file {n}"} for n in range(200)]
    turns = [call(n, n) | {"id": n} for n in range(120, 200)]
    turn = numbered_turn(database(tmp_path / "j.db", turns=turns, tool_calls=tools), 190)
    assert turn.attempts[0].tools == (ToolUse("ls", LS, "file 190"),)


def test_the_last_good_turn_comes_before_a_failure_that_only_the_log_has(journal, tmp_path):
    spec = journal([call(83, 0, "older"), call(84, 10, "the thread", prompt=2000), call(86, 40, prompt=3000)])
    assert last_good_turn(spec).number == 86
    lines = (0, answered(83)), (10, answered(84, 2000)), (20, "turn 85 Error: Prompt is too long")
    spec = replace(spec, logs=(log(tmp_path / "out.log", *lines, (40, answered(86, 3000))),))
    assert last_good_turn(spec).attempts[0].text == "the thread"


def test_search_gives_the_latest_in_any_letter_case(journal):
    spec = journal([call(n, n, "Straße" if n % 2 else "road") for n in range(1, 10)])
    assert [turn.number for turn in search_turns(spec, "STRASSE", 2)] == [7, 9]


def test_mapped_columns_are_read(tmp_path):
    spec = database(tmp_path / "j.db", diary=[{"n": 7, "said": "hello"}])
    spec = replace(spec, journal_table="diary", journal_columns=(("turn", "n"), ("reply", "said")))
    assert numbered_turn(spec, 7).attempts[0].text == "hello"


def test_credentials_are_never_read_and_nothing_is_left_beside_the_journal(tmp_path, monkeypatch):
    spec = database(tmp_path / "j.db", turns=[call(1, 0)], credentials=[call(1, 0, "hunter2")])
    queries, connect = [], sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(queries.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    assert search_turns(spec, "hunter2", 5) == []
    assert queries
    assert not [query for query in queries if "credentials" in query]
    assert [path.name for path in tmp_path.iterdir()] == ["j.db"]


def test_a_large_journal_is_never_held_whole(journal):
    spec = journal([call(n, n, "x" * 20_000) for n in range(1500)])
    tracemalloc.start()
    turn = numbered_turn(spec, 1400)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert turn.number == 1400
    assert peak < spec.journal.stat().st_size / 2


def test_an_endless_turn_says_how_much_is_left_out(journal):
    turn = numbered_turn(journal([call(1, n) for n in range(MAX_ATTEMPTS + 3)]), 1)
    assert (len(turn.attempts), turn.left_out) == (MAX_ATTEMPTS, 3)


@pytest.mark.parametrize(
    ("name", "said"),
    [(None, "journal = "), ("gone.db", "No such"), ("gone.jsonl", "No such"), ("bad.db", "doctor")],
)
def test_no_journal_names_the_fix(tmp_path, name, said):
    (tmp_path / "bad.db").write_text("not a database" * 99)
    with pytest.raises(NoJournal, match=said):
        last_good_turn(AgentSpec("sol", journal=name and tmp_path / name))


KEYS = ["role", "type", "content", "text", "tool_calls", "function", "name", "response", "turn", "messages"]
KEYS += ["request", "error", "ts", "status"]
WORDS = st.sampled_from(["user", "assistant", "tool", "tool_use", "thinking", "", "[1]", "started", at(0)])
VALUES = st.recursive(
    st.none() | st.integers(0, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=5), max_size=6))
def test_no_record_is_in_two_turns_whatever_it_holds(rows):
    records = [JournalEntry(row, Evidence("j", "", line)) for line, row in enumerate(rows)]
    turns = list(assemble(AgentSpec("sol"), records))
    lines = [one.line for turn in turns for attempt in turn.attempts for one in attempt.event.evidence]
    assert len(lines) == len(set(lines))
