"""What can only be known from all of a source, and not from one of its lines."""

import json
import random
import sqlite3
from contextlib import closing

import msgspec
import pytest

from collectors.discovery.paths import agents_in
from tests.support.night import incidents, kinds, read

GOOD = "reply finishReason: stop prompt_tokens: {} output_tokens: 90 text_chars: 300"
CUT = "reply prompt_tokens: {} reasoning_tokens: 536 output_tokens: 536 text_chars: 0"
HTTP = 'INFO httpx: HTTP Request: POST https://llm.example/v1/messages "HTTP/1.1 {}"'
TOO_LONG = "prompt is too long: 204118 tokens > 200000 maximum"


def written(folder, lines, step_s=20, name="sol-out.log"):
    stamps = (f"2026-03-10T10:{at * step_s // 60:02}:{at * step_s % 60:02}" for at in range(len(lines)))
    path = folder / name
    path.write_text("".join(f"{stamp}: {line}\n" for stamp, line in zip(stamps, lines, strict=True)))
    return path


def counts(view):
    return {kind.value: count for kind, count in view.counts.items()}


def test_a_number_is_not_taken_for_the_name_after_it(tmp_path):
    view = read(written(tmp_path, ["finishReason: stop reasoning_tokens: 532 tool_calls: 0 text_chars: 0"]))
    assert kinds(view) == ["reasoning_only"]


def test_later_lines_show_that_earlier_ones_lacked_their_finish_reason(tmp_path):
    lines = [*[CUT.format(62_000)] * 3, "context reset", GOOD.format(2000), GOOD.format(2400)]
    view = read(written(tmp_path, lines))
    assert kinds(view)[:3] == ["premature_end"] * 3
    assert incidents(view) == ["false_reset"]


@pytest.mark.parametrize(
    "reset",
    [
        "truncating history to 0 messages",
        "the conversation goes in the bin",
        "context reset: the model seems to have run to its capacity",
        '{"event": "context_reset", "why": "scheduled by the watchdog"}',
    ],
)
def test_a_reset_after_three_cuts_is_false_in_any_words(tmp_path, reset):
    lines = [GOOD.format(61_000), *[CUT.format(62_000)] * 3, reset, GOOD.format(2000)]
    assert incidents(read(written(tmp_path, lines))) == ["false_reset"]


def test_a_line_that_comes_with_every_drop_is_a_reset(tmp_path):
    life = [GOOD.format(size) for size in (5000, 20_000, 40_000)]
    lines = [*life, "tabula rasa", *life, "tabula rasa", *life]
    assert counts(read(written(tmp_path, lines))) == {"ok": 9, "context_reset": 2}


@pytest.mark.parametrize(
    "line",
    [
        json.dumps(
            {
                "event": "tool",
                "output": json.dumps({"finish_reason": "length", "usage": {"prompt_tokens": 5}}),
            }
        ),
        "turns=41 premature_end=0",
        "status: 0 context overflows",
    ],
)
def test_a_tool_s_output_and_a_line_of_counters_are_no_events(tmp_path, line):
    assert kinds(read(written(tmp_path, [GOOD.format(900), line]))) == ["ok"]


def test_a_log_with_no_model_in_it_gives_only_its_crashes(tmp_path):
    lines = ["sshd: Kerberos authentication failed", "ERROR request failed: 429 Too Many Requests"]
    assert kinds(read(written(tmp_path, lines))) == []
    crash = [
        "polling",
        "Traceback (most recent call last):",
        '  File "bot.py", line 9, in <module>',
        "    main()",
        "KeyError: 'a'",
    ]
    assert kinds(read(written(tmp_path, lines + crash))) == ["process_exit"]


def test_one_failure_at_five_layers_is_one_call(tmp_path):
    failure = [
        HTTP.format("400 Bad Request"),
        f"WARNING client: attempt failed: {TOO_LONG}",
        "ERROR app: wake failed",
        "Traceback (most recent call last):",
        '  File "/env/site-packages/anthropic/_client.py", line 9, in request',
        f"anthropic.BadRequestError: Error code: 400 - {TOO_LONG}",
        f"ERROR loop: giving up on this wake: {TOO_LONG}",
    ]
    view = read(written(tmp_path, [HTTP.format("200 OK"), *failure, *failure], step_s=0))
    assert kinds(view) == ["ok", "context_overflow", "context_overflow"]


def test_a_running_total_is_never_the_gauge(tmp_path):
    lines = [f"usage input_tokens={9000 * turn} output_tokens={300 * turn}" for turn in range(1, 9)]
    assert read(written(tmp_path, lines)).context.tokens is None


def test_a_number_that_climbs_like_a_prompt_is_an_estimate_of_it(tmp_path):
    lines = [f"reply finish_reason=stop taille={size}" for size in (9000, 9400, 9950, 10_100, 10_800, 11_000)]
    context = read(written(tmp_path, lines)).context
    assert (context.tokens, context.estimated) == (11_000, True)


def test_one_shot_calls_of_different_sizes_are_healthy(tmp_path):
    assert read(written(tmp_path, [GOOD.format(77), GOOD.format(40)])).verdict.status == "healthy"


@pytest.mark.parametrize(
    ("error", "window", "advice"),
    [
        (
            "input length and max_tokens exceed context limit: 171899 + 34048 > 200000",
            200_000,
            "34,048 to 28,101",
        ),
        (
            "maximum context length is 4097 tokens. However, you requested 4113 tokens "
            "(17 in the messages, 4096 in the completion)",
            4097,
            "4,096 to 4,080 or less; a reset will not help",
        ),
    ],
)
def test_an_overflow_of_the_output_allowance_says_so(tmp_path, error, window, advice):
    view = read(written(tmp_path, [GOOD.format(10), *[f"call failed: {error}"] * 3]))
    assert view.context.window == window
    assert advice in view.verdict.advice


def test_a_guess_is_listed_and_not_counted(tmp_path):
    view = read(written(tmp_path, [GOOD.format(900), *["I think the prompt is too long for me today."] * 3]))
    assert [event.proof for event in view.events] == ["logged", "guessed", "guessed", "guessed"]
    assert (counts(view), incidents(view)) == ({"ok": 1}, [])
    assert view.verdict.headline == "Suspected death loop."


def test_where_only_failures_show_nothing_is_said_of_the_present(tmp_path):
    verdict = read(written(tmp_path, ["ERROR openai.RateLimitError: slow down"] * 4)).verdict
    assert (verdict.status, verdict.headline) == ("unknown", "Only failures are on record.")
    assert "may have worked since" in verdict.detail


def test_a_loop_after_which_the_log_goes_on_is_not_said_to_last(tmp_path):
    loop = [f"wake failed: {TOO_LONG}"] * 3
    assert read(written(tmp_path, loop)).verdict.status == "critical"
    verdict = read(written(tmp_path, [*loop, *["polling the inbox"] * 50], step_s=60)).verdict
    assert verdict.status == "warning"
    assert "since" not in verdict.headline


def test_resets_far_apart_are_no_loop(tmp_path):
    lines = ["LLM agent started", *["conversation cleared"] * 3]
    assert incidents(read(written(tmp_path, lines, step_s=900))) == []
    assert incidents(read(written(tmp_path, lines, step_s=5))) == ["reset_loop"]


def test_a_no_break_space_and_nul_bytes_change_nothing(tmp_path):
    log = written(tmp_path, [GOOD.format(900).replace(" ", "\N{NO-BREAK SPACE}"), GOOD.format(1000)])
    log.write_bytes(b"\0" * 3000 + log.read_bytes())
    assert [event.prompt_tokens for event in read(log).events] == [900, 1000]


ROWS = [
    {"time": f"2026-03-10T10:0{at}:00Z", "finish_reason": finish, "prompt_tokens": 900 + at, "text": text}
    for at, (finish, text) in enumerate([("stop", "Done."), (None, ""), ("length", "Half")])
]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [list, lambda rows: {"name": "sol", "turns": rows}])
def test_a_whole_json_file_is_a_journal(tmp_path, wrap, indent):
    (tmp_path / "journal.json").write_text(json.dumps(wrap(ROWS), indent=indent))
    view = read(tmp_path)
    assert kinds(view) == ["ok", "premature_end", "truncated"]
    assert {event.proof for event in view.events} == {"observed"}


def test_a_json_list_that_is_not_valid_is_said_to_be_so(tmp_path):
    (path := tmp_path / "journal.json").write_text("// notes\n" + json.dumps(ROWS, indent=2))
    view = read(path)
    assert (kinds(view), "not valid JSON" in view.verdict.detail) == ([], True)


def test_messagepack_cells_are_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.db")) as journal, journal:
        journal.execute("CREATE TABLE writes (value BLOB)")
        journal.executemany("INSERT INTO writes VALUES (?)", [[msgspec.msgpack.encode(row)] for row in ROWS])
    assert kinds(read(tmp_path)) == ["ok", "premature_end", "truncated"]


def test_a_journal_under_a_dot_folder_is_found(tmp_path):
    journal = tmp_path / ".config/sol/journal.jsonl"
    journal.parent.mkdir(parents=True)
    journal.write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    assert [spec.journal for spec in agents_in([tmp_path])] == [journal]


def test_a_model_and_its_tokens_are_known_by_their_values(tmp_path):
    row = {"modele": "mistral-small-3", "tokens_entree": 1367, "tokens_sortie": 120}
    assert kinds(read(written(tmp_path, [json.dumps(row)] * 2))) == ["ok", "ok"]


def test_a_hint_of_a_call_counts_only_where_nothing_shows_the_calls_better(tmp_path):
    hint = "INFO brain - LLM latency=4.4s tokens=11"
    assert kinds(read(written(tmp_path, [hint] * 3))) == ["ok"] * 3
    assert kinds(read(written(tmp_path, [hint, GOOD.format(900), hint]))) == ["ok"]
    failure = f"ERROR wake failed: {TOO_LONG}"
    assert incidents(read(written(tmp_path, [failure, hint] * 3, step_s=1))) == ["death_loop"]


@pytest.mark.parametrize("seed", range(12))
def test_other_lines_among_the_calls_change_no_count(tmp_path, seed):
    chance = random.Random(seed)
    calls = {"ok": HTTP.format("200 OK"), "rate_limited": HTTP.format("429 Too Many Requests")}
    calls["context_overflow"] = f"ERROR app: wake failed: {TOO_LONG}"
    others = [
        "INFO db: saved 12 rows",
        "ERROR telegram: request failed with status 502",
        'INFO httpx: HTTP Request: GET https://feeds.example/rss "HTTP/1.1 503 Service Unavailable"',
        f"INFO chat: message from Kim: {TOO_LONG}",
        "Yesterday I saw that the prompt is too long.",
    ]
    happened = chance.choices(sorted(calls), k=12)
    lines = [line for kind in happened for line in (calls[kind], *chance.sample(others, chance.randrange(4)))]
    assert [event.kind for event in read(written(tmp_path, lines, step_s=70 * 60 // 90)).proven] == happened


def test_the_success_of_another_service_in_a_journal_is_no_call(tmp_path):
    rows = [
        {"type": "service_call", "service": "spellcheck", "success": True},
        {"type": "llm_call", "success": True, "prompt_tokens": 900, "completion_tokens": 40},
        {"type": "service_call", "service": "spellcheck", "success": True},
        {"type": "llm_call", "success": False, "error": "the wardrobe is locked"},
    ]
    path = tmp_path / "calls.jsonl"
    stamped = ({"timestamp": f"2026-03-10T10:{at:02}:00Z"} | row for at, row in enumerate(rows))
    path.write_text("".join(json.dumps(row) + "\n" for row in stamped))
    assert kinds(read(path)) == ["ok", "unknown"]


@pytest.mark.parametrize(
    ("periods", "kind"),
    [
        (["Minute"], "rate_limited"),
        (["Minute", "Day"], "quota_exhausted"),
        (["Day", "Minute"], "quota_exhausted"),
    ],
)
def test_the_quotas_that_google_lists_say_which_limit_was_met(tmp_path, periods, kind):
    text = "2026-03-10 10:00:00,120 ERROR Gemini failed: 429 You exceeded your current quota. [links {\n}\n, "
    for period in periods:
        text += f'violations {{\n  quota_id: "GenerateRequestsPer{period}PerProject"\n}}\n'
    path = tmp_path / "sol.log"
    path.write_text(text + "]\n")
    assert kinds(read(path)) == [kind]


def journal_of(folder, replies, **counts):
    rows = (
        {"ts": f"2026-03-10T10:0{at}:00", "role": "assistant", "content": reply, **counts}
        for at, reply in enumerate(replies)
    )
    (path := folder / "turns.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("reply", "output", "kind"),
    [
        (f"Error: {TOO_LONG}", 0, "context_overflow"),
        ("Prompt is too long", 0, "context_overflow"),
        ("Prompt is too long", 5, "ok"),
        ("That error means your prompt is too long. Try splitting it.", 0, "ok"),
        ("I saw the error 'prompt is too long' in your log, and trimmed my notes.", 0, "ok"),
    ],
)
def test_an_error_that_is_stored_as_the_reply_is_that_error(tmp_path, reply, output, kind):
    journal = journal_of(tmp_path, [reply], input_tokens=output * 100, output_tokens=output)
    assert kinds(read(journal)) == [kind]


def test_an_apology_that_is_stored_as_a_call_fails_is_no_good_call(tmp_path):
    log = written(tmp_path, [f"API Error: 400 {TOO_LONG}"] * 3, step_s=60)
    journal = journal_of(tmp_path, ["Sorry, something went wrong."] * 3 + ["Sorry, I have no news."])
    assert kinds(read(log, journal)) == ["context_overflow"] * 3 + ["ok"]


def test_usage_that_is_printed_again_after_a_failure_is_no_good_call(tmp_path):
    usage = "Turn finished input_tokens=135000 output_tokens=235"
    minutes = [[usage], [usage], *[[f"API Error: 400 {TOO_LONG}", usage]] * 3]
    lines = (f"2026-03-10T10:0{at}:00: {line}\n" for at, some in enumerate(minutes) for line in some)
    (path := tmp_path / "sol-out.log").write_text("".join(lines))
    assert kinds(read(path)) == ["ok"] * 2 + ["context_overflow"] * 3


def test_a_total_that_stands_still_while_calls_fail_is_still_a_total(tmp_path):
    total = "Session usage: {} input tokens, {} output tokens"
    good = [line for n in range(1, 7) for line in (GOOD.format(9000 + n), total.format(9000 * n, 90 * n))]
    view = read(written(tmp_path, good + [f"API Error: 400 {TOO_LONG}", good[-1]] * 3))
    assert kinds(view) == ["ok"] * 6 + ["context_overflow"] * 3


def test_resets_of_several_users_are_no_loop(tmp_path):
    resets = [f"Cleared conversation history for user {100 + one} (idle)" for one in range(4)]
    assert incidents(read(written(tmp_path, [GOOD.format(900), *resets]))) == []
