"""Calls as a few print statements show them, with PM2's timestamps and without."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.night import incidents, kinds, read

SIZES = (1200, 1517, 1834)
CALL = "[llm] finish_reason=stop prompt_tokens={size} completion_tokens=41"
TOO_LONG = "Error code: 400 - prompt is too long: 204000 tokens > 200000 maximum"


@pytest.fixture(params=["", "2026-03-10T10:{minute:02}:00: "], ids=["bare", "stamped"])
def printed(tmp_path, request):
    def view_of(*wakes):
        lines = (
            f"{request.param.format(minute=minute)}{line}\n"
            for minute, wake in enumerate(wakes)
            for line in wake.split("\n")
        )
        (path := tmp_path / "sol-out.log").write_text("".join(lines))
        return read(path)

    return view_of


@pytest.mark.parametrize(
    "wake",
    [
        "Input tokens: {size}\nOutput tokens: 41",
        "📥 Prompt tokens: {size:,}\nThoughts tokens: 480\n📤 Response tokens: 41\nFinish reason: STOP",
        "Finish reason: stop\nPrompt tokens: {size}\nCompletion tokens: 41",
        "Token usage:\n  Input: {size}\n  Output: 41\n  Total: 9999",
        "Tokens: {size} in, 41 out | Total: $0.04",
        "tokens: in={size} out=41 | session total: in=99000 out=900",
        "Got response from the model: {size} prompt tokens, 41 completion tokens",
        "tokens in/out: {size}/41",
        "in: 200 | out: 41 | cache read: {cached} | cache created: 0",
        "Step finished: {{ finishReason: 'stop', usage: {{ inputTokens: {size}, outputTokens: 41 }} }}",
        "message_start input_tokens={size} output_tokens=1\nmessage_delta stop_reason=end_turn output_tokens=41",
        f"🤖 Assistant:\nGood morning.\n{CALL}",
        f"{CALL}\n🤖 Bot: The error context_length_exceeded means that your prompt is too long.",
        f"{CALL}\n🔧 shell(tail app.log)\n   → {TOO_LONG}",
        f"{CALL}\nThinking only, no reply needed",
    ],
)
def test_each_wake_is_one_good_call_of_its_size(printed, wake):
    view = printed(*(wake.format(size=size, cached=size - 200) for size in SIZES))
    assert [(event.kind, event.prompt_tokens) for event in view.events] == [("ok", size) for size in SIZES]


@pytest.mark.parametrize(
    "summary",
    [
        "Turn complete: 4551 in / 123 out",
        "[done] finish=stop in=4551 out=123",
        "Summary\nInput tokens: 9000\nOutput tokens: 300",
        "4551 in, 999 out so far",
        "Finished, total 9000 prompt tokens, 300 completion tokens",
        "Prompt tokens: 2151, max response tokens: 1024",
        "messages in/out: 14/12",
    ],
)
def test_a_summary_or_a_budget_is_no_call(printed, summary):
    view = printed(*(CALL.format(size=size) for size in SIZES), summary)
    assert (kinds(view), view.context.tokens) == (["ok"] * 3, SIZES[-1])


def test_a_call_that_happens_to_be_the_sum_of_two_others_counts(printed):
    calls = (f"finish=stop prompt_tokens={1000 * n} output_tokens={10 * n}" for n in (1, 2, 3))
    assert kinds(printed(*calls)) == ["ok"] * 3


def test_a_poller_s_equal_calls_all_count_around_a_rate_limit(printed):
    usage = "model=toy prompt_tokens=412 completion_tokens=3"
    view = printed(usage, usage, "LLM error: 429 Too Many Requests", usage, usage)
    assert kinds(view).count("ok") == 4


def test_a_stock_apology_after_each_overflow_does_not_hide_the_loop(printed):
    view = printed(CALL.format(size=900), *[f"LLM error: {TOO_LONG}\nBot: Sorry, something went wrong."] * 3)
    assert incidents(view) == ["death_loop"]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"role": "assistant", "content": f"Sorry, I hit an error: {TOO_LONG}"}, ["context_overflow"]),
        ({"role": "assistant", "content": "Error 429 means too many requests."}, ["ok"]),
        ({"type": "tool_call", "name": "fetch", "error": "429 Too Many Requests"}, []),
        ({"prompt_tokens": 900, "completion_tokens": 1, "response": ""}, ["unknown"]),
    ],
)
def test_what_follows_a_good_call_in_a_journal(tmp_path, record, expected):
    good = {
        "model": "toy",
        "finish_reason": "stop",
        "prompt_tokens": 800,
        "output_tokens": 41,
        "response": "Hi.",
    }
    rows = ({"ts": f"2026-03-10T10:0{at}:00", **row} for at, row in enumerate([good, record]))
    (path := tmp_path / "turns.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    assert kinds(read(path)) == ["ok", *expected]


@pytest.mark.parametrize(("column", "calls"), [("bot_response", 1), ("title", 0)])
def test_a_table_of_conversations_has_calls_if_it_has_their_replies(tmp_path, column, calls):
    with closing(sqlite3.connect(path := tmp_path / "bot.db")) as database, database:
        database.execute(f"CREATE TABLE conversations ({column}, model, prompt_tokens, completion_tokens)")
        database.execute("INSERT INTO conversations VALUES ('Good morning.', 'toy', 900, 41)")
    assert kinds(read(path)) == ["ok"] * calls
