"""What fills a context, the window that is assumed for it, and the pace of the last hour."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from collectors.health.pace import pace_of
from collectors.health.windows import assumed_window
from collectors.model.events import Event, Kind
from tests.support.command import reported, turnwatch

PAGE = "word " * 13_800


def claude(*records):
    common = {"parentUuid": None, "sessionId": "s", "cwd": "/shop"}
    lines = (common | {"timestamp": f"2026-03-10T03:00:{2 * at:02}Z"} | one for at, one in enumerate(records))
    Path("s.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return reported("s.jsonl")["claude-code:shop"]["context"]


def reply(tokens, *tools, model="claude-sonnet-4-6", **usage):
    content = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in tools]
    message = {"id": f"msg_{tokens:020}", "model": model, "stop_reason": "end_turn"}
    message["usage"] = {
        "input_tokens": 100,
        "cache_read_input_tokens": tokens - 100,
        "output_tokens": 9,
    } | usage
    return {
        "type": "assistant",
        "message": message | {"content": content or [{"type": "text", "text": "Done."}]},
    }


def user(content):
    return {"type": "user", "message": {"role": "user", "content": content}}


def result(tool, text):
    return user([{"type": "tool_result", "tool_use_id": tool, "content": text}])


FETCHING = (
    user("Go."),
    reply(10_000, "ls", "fetch"),
    result("fetch", PAGE),
    result("ls", "a b"),
    reply(27_400),
)


def test_a_transcript_names_the_largest_item_though_results_come_in_any_order():
    context = claude(*FETCHING)
    assert context["largest"][0] == {"what": "fetch result", "turn": 1, "bytes": len(PAGE) + 2}
    assert context["parts"]["system"] == 10_000
    assert 17_000 < context["parts"]["tool_results"] < 17_400
    first = json.loads(turnwatch("events", "--json", "s.jsonl").stdout.splitlines()[0])
    assert (first["tools"], first["duration_s"], first["cached_tokens"]) == (["ls", "fetch"], 2.0, 9900)
    assert "fetch result (69 KB, turn 1)" in turnwatch("report", "s.jsonl").stdout


def test_what_a_compaction_kept_is_set_apart():
    context = claude(
        *FETCHING,
        {"type": "system", "subtype": "compact_boundary"},
        user("On."),
        reply(14_000, "ls"),
        result("ls", "a" * 400),
        reply(14_100),
    )
    assert (context["parts"]["system"], context["parts"]["earlier"]) == (10_000, 4000)
    assert context["largest"][0]["what"] == "ls result"


@pytest.mark.parametrize("name", ["journal.jsonl", "journal.db"])
def test_a_journal_of_messages_gives_its_results_to_the_call_before(name):
    calls = json.dumps([{"id": "1", "function": {"name": "fetch", "arguments": "{}"}}])
    columns = ("turn", "role", "content", "tool_calls", "finish_reason", "prompt_tokens")
    rows = [
        (1, "assistant", "", calls, "tool_calls", 1000),
        (1, "tool", PAGE, None, None, None),
        (1, "assistant", "Done.", None, "stop", 18_000),
    ]
    if name.endswith(".db"):
        with closing(sqlite3.connect(name)) as journal, journal:
            journal.execute(f"CREATE TABLE messages ({', '.join(columns)})")
            journal.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", rows)
    else:
        records = (
            {key: cell for key, cell in zip(columns, row, strict=True) if cell is not None} for row in rows
        )
        Path(name).write_text("".join(json.dumps(one) + "\n" for one in records))
    [agent] = reported(name).values()
    assert agent["counts"] == {"ok": 2}
    assert agent["context"]["largest"][0] == {"what": "fetch result", "turn": 1, "bytes": len(PAGE)}


def test_sizes_alone_say_nothing_of_the_parts():
    Path("sol.log").write_text(
        "".join(f"call finish_reason=stop prompt_tokens={size} text='Hi there'\n" for size in (900, 5000))
    )
    context = reported("sol.log")["sol"]["context"]
    assert (context["parts"], context["largest"]) == (None, [])


def test_the_context_is_the_last_round_of_a_tool_on_the_server():
    rounds = [{"type": "message", "input_tokens": size} for size in (94_500, 95_500)]
    assert claude(user("Go."), reply(190_000, iterations=rounds))["tokens"] == 95_500
    line = json.dumps(
        {
            "stop_reason": "end_turn",
            "usage": {"input_tokens": 190_000, "output_tokens": 9, "iterations": rounds},
        }
    )
    assert json.loads(turnwatch("explain", "--json", stdin=line).stdout)["tokens"] == 95_500


def test_claude_codes_window_is_assumed_and_gives_way_to_evidence():
    assert claude(reply(50_000))["window"] == 200_000
    assert claude(reply(250_000), reply(40_000))["window"] == 1_000_000
    long = {
        "type": "attachment",
        "attachment": {"type": "model", "identity": {"modelId": "claude-sonnet-4-6[1m]"}},
    }
    context = claude(long, reply(50_000))
    assert (context["window"], context["window_source"]) == (1_000_000, "agent's files")


@pytest.mark.parametrize(
    ("model", "harness", "window"),
    [
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", None, 200_000),
        ("anthropic/claude-opus-4.5", None, 200_000),
        ("claude-haiku-4-5@20251001", None, 200_000),
        ("claude-opus-4-6", "claude-code", 200_000),
        ("claude-opus-4-7", "claude-code", 1_000_000),
        ("claude-sonnet-9", "claude-code", 1_000_000),
        ("gpt-4o-2024-08-06", None, 128_000),
        ("models/gemini-2.5-flash-preview-05-20", None, 1_048_576),
        ("gpt-4-my-own", None, None),
        ("deepseek-r1:8b", None, None),
    ],
)
def test_a_well_known_model_is_known_however_it_is_spelt(model, harness, window):
    assert assumed_window(model, 1000, harness) == window


def test_the_pace_has_only_what_the_calls_show():
    bare = [Event(Kind.OK, "", time) for time in (0.0, 5000.0, 7000.0)]
    pace = pace_of(bare, 7200.0, has_earlier=False)
    assert (pace.calls.value, pace.tokens, pace.cached_share, pace.latency_s, pace.cost_usd) == (
        2,
        None,
        None,
        None,
        None,
    )
    full = [
        Event(
            Kind.OK,
            "",
            7000.0,
            prompt_tokens=900,
            output_tokens=100,
            cached_tokens=450,
            duration_s=2.0,
            cost_usd=0.5,
        )
    ]
    pace = pace_of(
        [*bare, *full, Event(Kind.CONTEXT_OVERFLOW, "", 7100.0, prompt_tokens=10**6)],
        7200.0,
        has_earlier=False,
    )
    assert (pace.tokens.value, pace.cached_share, pace.latency_s.value, pace.cost_usd) == (
        1000,
        0.5,
        2.0,
        0.5,
    )
