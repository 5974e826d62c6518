"""A record that is looked up must come out just as it would if it were voted on."""

import base64
import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from collectors.model.profile import ProfileEntry, Role
from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from collectors.profiles import layout_learner
from collectors.profiles.entries import Voter
from collectors.profiles.layout_learner import LayoutLearner
from collectors.profiles.rules import Rule, rules_with

CALLS = 150
TOO_LONG = "[turn {turn}] API error 400: prompt is too long: {prompt} tokens > 200000 maximum"
SHAPES = {
    "words": "{pm2}: [turn {turn}] finishReason: {finish} prompt_tokens: {prompt} "
    "output_tokens: {output} tool_calls: {tools}",
    "ids": "{pm2}: done finish_reason={finish} prompt_tokens={prompt} completion_tokens={output} id=resp_{id}",
    "keys": "{pm2}: done finish_reason={finish} prompt_tokens={prompt} completion_tokens={output} via {id}",
    "Base64 ids": "{pm2}: finish_reason={finish} prompt_tokens={prompt} output_tokens={output} responseId: {base64}",
    "a share": "{pm2}: finish_reason={finish} output_tokens={output} context: {prompt:,}/200,000 tokens",
    "two sizes": "{pm2}: finish_reason=stop prompt_tokens={prompt}/{ms} out=9",
    "thousands": "{pm2}: done ({finish}) {thousands:.1f}k in, {output} out",
    "logging": "{logging} INFO bot: usage input_tokens={prompt:,} output_tokens={output} latency_ms={ms} cost={cost}",
    "cache beside": "{pm2}: usage input_tokens={fresh} cache_read_input_tokens={prompt} output_tokens={output}",
    "cache inside": "{pm2}: usage input_tokens={prompt} cached_tokens={cached} output_tokens={output}",
    "object": "{pm2}: result {{\n{pm2}:   finishReason: '{finish}',\n"
    "{pm2}:   usage: {{ promptTokens: {prompt} }}\n{pm2}: }}",
    "pino": '{{"level":30,"time":{epoch},"msg":"call","finishReason":"{finish}",'
    '"promptTokens":{prompt},"outputTokens":{output}}}',
    "syslog": "{syslog} box bot[77]: finish_reason={finish} prompt_tokens={prompt} output_tokens={output}",
    "no stamps": "finish_reason={finish} prompt_tokens={prompt} output_tokens={output}",
}
WITH_FREE_TEXT = {
    "a preview": 'finish_reason=stop prompt_tokens={prompt} output_tokens=9 preview: "{text}"',
    "a bare quotation": 'done "{text}" finish_reason=stop prompt_tokens={prompt}',
    "a reply and its length": 'finish_reason=stop prompt_tokens={prompt} text_chars={length} reply="{text}"',
    "Node's object": "result {{ finishReason: 'stop', promptTokens: {prompt}, text: '{text}' }}",
    "Python's dict": "{{'finish_reason': 'stop', 'prompt_tokens': {prompt}, 'reply': '{text}', 'tools': 'a, b'}}",
    "JSON": '{{"msg": "model call", "finish_reason": "stop", "prompt_tokens": {prompt}, "content": {json}}}',
    "JSON of unknown names": '{{"stop_reason": "end_turn", "input_tokens": {prompt}, "gist": {json}}}',
    "JSON with a question": '{{"prompt": {json}, "finish": "stop", "prompt_tokens": {prompt}, "reply": {json}}}',
}
PLAIN_WORDS = (
    "the",
    "inbox",
    "is",
    "empty",
    "so",
    "I",
    "wrote",
    "a",
    "note",
    "naïve",
    "日本語",
    "(twice)",
    "100%",
)
ODD_TEXTS = (
    *(
        "",
        " ",
        "ok",
        "It's done, isn't it",
        'He said "no" twice',
        "two\nlines",
        "C:\\temp\\new",
        "  indented so",
    ),
    *(
        "RateLimitError: slow down",
        "429 Too Many Requests",
        "API Error: 400 prompt is too long",
        "context reset",
    ),
    *(
        "finish_reason=length prompt_tokens=5",
        '{"finish_reason": "length"}',
        "[1, 2]",
        "a { brace",
        "len(text)=4",
    ),
    *(
        "<think>hm hm</think>",
        "Traceback (most recent call last):",
        "my key is sk-abcdefghijklmnop1234",
        "x " * 2100,
    ),
    *(
        "tool output: ls",
        "\u001b[31mred text",
        "half \ud83d emoji",
        "claude-sonnet-4 is here",
        "%s and %d",
        "\u00a0 \u3000",
        "Jan 5, 2026 10:00:00 it was",
    ),
)


def read(path, rules=None, **settings):
    events = []
    spec = AgentSpec("sol", logs=(path,), **settings)
    with closing(Monitor(spec, None, events.extend, rules)) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        return events + monitor.recent_events()


@pytest.fixture
def read_both_ways(monkeypatch):
    """Gives the events, and how many records were voted on."""
    monkeypatch.setattr(layout_learner, "_FIRST_VOTES", 0)

    def both(path, **options):
        votes, vote = [], Voter.vote
        with monkeypatch.context() as patch:
            patch.setattr(Voter, "vote", lambda voter, record: votes.append(record) or vote(voter, record))
            events = read(path, **options)
        with monkeypatch.context() as patch:
            patch.setattr(LayoutLearner, "learn", lambda *_: None)
            assert events == read(path, **options)
        return events, len(votes)

    return both


def night(shape, rng, start=datetime(2026, 3, 10, tzinfo=UTC)):
    now, prompt = start, 9_000
    for turn in range(1, CALLS + 1):
        now += timedelta(seconds=rng.choice((0, 3, 40, 95, 95, 95)), milliseconds=rng.randint(1, 900))
        prompt += rng.randint(50, 900)
        pm2 = f"{now:%Y-%m-%dT%H:%M:%S}"
        yield shape.format(
            pm2=pm2,
            logging=f"{now:%Y-%m-%d %H:%M:%S},{now.microsecond // 1000:03}",
            syslog=f"{now:%b %d %H:%M:%S}",
            epoch=round(now.timestamp() * 1000),
            turn=turn,
            finish=rng.choice(["stop"] * 15 + ["length", "null"]),
            prompt=prompt,
            fresh=rng.choice((3, 3, 3, 3, 3, 3, 3, 41)),
            cached=prompt + 7 if rng.random() < 0.05 else prompt - rng.randint(1, 4000),
            output=rng.choice((0, 429, *(rng.randint(1, 2000) for _ in range(20)))),
            tools=rng.choice((0, 1, 1, 2)),
            ms=rng.randint(90, 20_000),
            cost=round(rng.uniform(0.001, 0.2), 4),
            thousands=prompt / 1000,
            base64=base64.urlsafe_b64encode(random.Random(prompt).randbytes(15)).decode(),
            id=f"{rng.getrandbits(128):032x}",
        )
        prefix = f"{pm2}: " if "{pm2}" in shape else ""
        if rng.random() < 0.1:
            yield rng.choice((f"{prefix}  and so on", "", f"{prefix}[tool] grep finished in {turn}ms"))
        if rng.random() < 0.02:
            yield from [f"{prefix}{TOO_LONG.format(turn=turn, prompt=200_000 + turn)}"] * 2
            yield f"{prefix}{rng.choice(('context reset', 'into the bin with it all'))}"
            prompt = 900


def written(folder, lines, name="sol-out.log"):
    path = folder / name
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def stamped(lines):
    return [f"2026-03-10T10:{at // 60:02}:{at % 60:02}: {line}" for at, line in enumerate(lines)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", SHAPES)
def test_most_of_a_night_is_looked_up_and_nothing_changes(tmp_path, read_both_ways, shape, seed):
    events, votes = read_both_ways(written(tmp_path, night(SHAPES[shape], random.Random(seed))))
    assert len(events) > CALLS * 0.9
    assert votes < CALLS * 0.6


def with_free_text(shape, texts, rng):
    for at, text in enumerate(texts):
        escaped = text.encode(errors="replace").decode().replace("\n", "\\n")
        length = len(text) + rng.choice((1, 300, 300, -1)) if text else 0
        yield shape.format(prompt=900 + at, text=escaped, json=json.dumps(text), length=length)


def prose(rng):
    return " ".join(rng.choices(PLAIN_WORDS, k=rng.randint(3, 9)))


@pytest.mark.parametrize("shape", WITH_FREE_TEXT)
def test_a_line_with_free_text_is_looked_up_whatever_the_text_says(tmp_path, read_both_ways, shape):
    rng = random.Random(1)
    odd = [*ODD_TEXTS, *(f"{prose(rng)} {text} {prose(rng)}" for text in ODD_TEXTS)]
    texts = [*(prose(rng) for _ in range(CALLS)), *odd]
    events, votes = read_both_ways(
        written(tmp_path, stamped(with_free_text(WITH_FREE_TEXT[shape], texts, rng)))
    )
    assert [event.kind for event in events[:CALLS]] == ["ok"] * CALLS
    assert votes < len(odd) + CALLS / 3


def test_a_short_reply_is_measured_though_all_before_it_were_cut_to_one_length(tmp_path, read_both_ways):
    rng = random.Random(1)
    texts = [*(f"{prose(rng)} and so on and on"[:19] + "…" for _ in range(20)), "all done"]
    events, votes = read_both_ways(
        written(tmp_path, stamped(with_free_text(WITH_FREE_TEXT["JSON"], texts, rng)))
    )
    assert [event.added[0].bytes for event in events[-2:]] == [20, 8]
    assert votes < 15


def test_a_users_entry_may_look_into_free_text(tmp_path, read_both_ways):
    rng, entry = random.Random(1), ProfileEntry(Role.RESET, pattern='preview: "good night')
    texts = [*(prose(rng) for _ in range(20)), "good night to all"]
    path = written(tmp_path, stamped(with_free_text(WITH_FREE_TEXT["a preview"], texts, rng)))
    events, _ = read_both_ways(path, profile=(entry,))
    assert events[-1].kind == "context_reset"


def test_a_journal_of_json_lines_is_looked_up_too(tmp_path, read_both_ways):
    rows = (
        {
            "ts": 1_773_000_000 + 9 * at,
            "finish_reason": "stop",
            "prompt_tokens": 900 + at * at,
            "tool_calls": 0,
        }
        for at in range(CALLS)
    )
    events, votes = read_both_ways(written(tmp_path, map(json.dumps, rows), "turns.jsonl"))
    assert {event.proof for event in events} == {"observed"}
    assert votes < CALLS / 2


def test_the_hour_that_repeats_is_read_in_order(tmp_path, read_both_ways):
    walls = [datetime(2026, 10, 25, 1, 30) + timedelta(minutes=at - 60 * (at >= 90)) for at in range(200)]
    lines = (f"{wall.isoformat()}: finish=stop prompt_tokens={900 + at}" for at, wall in enumerate(walls))
    events, _ = read_both_ways(written(tmp_path, lines), timezone="Europe/Berlin")
    assert [event.time - events[0].time for event in events] == [60 * at for at in range(200)]


@pytest.mark.parametrize(
    ("line", "usual", "odd", "kind"),
    [
        ("model call status_code={} finish=stop prompt_tokens=9{at}00", range(1, 21), 529, "provider_error"),
        (
            "[turn {at}] the model returned {} prompt_tokens: 9{at}00 output_tokens: 7",
            range(1, 21),
            429,
            "rate_limited",
        ),
        (
            "[turn {at}] finishReason: stop prompt_tokens: 9{at}00 output_tokens: {}",
            range(20, 40),
            0,
            "empty_response",
        ),
    ],
)
def test_a_number_that_changes_the_meaning_is_not_passed_over(
    tmp_path, read_both_ways, line, usual, odd, kind
):
    lines = [line.format(number, at=at) for at, number in enumerate([*usual, odd, *usual], 1)]
    events, _ = read_both_ways(written(tmp_path, stamped(lines)))
    assert [event.kind for event in events].count(kind) == 1
    assert events[len(usual)].kind == kind


def test_a_users_rule_about_a_number_still_decides(tmp_path, read_both_ways):
    rules = rules_with((Rule("own.1", "context_overflow", r"brain at 100\b"),))
    lines = [f"finish=stop prompt_tokens={900 + 7 * share} brain at {share}" for share in range(70, 101)]
    events, votes = read_both_ways(written(tmp_path, stamped(lines)), rules=rules)
    assert [event.kind for event in events] == ["ok"] * 30 + ["context_overflow"]
    assert votes < 15


def test_numbers_that_were_always_equal_may_part(tmp_path, read_both_ways):
    sizes = [(size, size) for size in range(500, 520)] + [(520, 780)]
    lines = [
        f"finish=stop prompt_tokens=9000 reasoning_tokens={one} output_tokens={other}" for one, other in sizes
    ]
    events, _ = read_both_ways(written(tmp_path, stamped(lines)))
    assert (events[-1].reasoning_tokens, events[-1].output_tokens) == (520, 780)


def test_an_output_that_is_left_over_from_the_total_is_worked_out_each_time(tmp_path, read_both_ways):
    totals = [(prompt, prompt) for prompt in range(900, 920)] + [(920, 990)]
    lines = [f"finishReason=STOP promptTokenCount={one} totalTokenCount={other}" for one, other in totals]
    events, _ = read_both_ways(written(tmp_path, stamped(lines)))
    assert [event.output_tokens for event in events] == [0] * 20 + [70]


def test_a_response_that_is_logged_twice_in_a_series_is_one_call(tmp_path, read_both_ways):
    ids = [f"{random.Random(number).getrandbits(96):024x}" for number in (*range(30), 29, *range(30, 40))]
    lines = [f"finish=stop prompt_tokens={900 + at} id=resp_{one}" for at, one in enumerate(ids)]
    events, _ = read_both_ways(written(tmp_path, stamped(lines)))
    assert len(events) == 40


def test_a_copy_of_a_series_that_is_appended_counts_once(tmp_path, read_both_ways):
    lines = stamped([f"finish=stop prompt_tokens={900 + at}" for at in range(40)])
    events, _ = read_both_ways(written(tmp_path, lines + lines))
    assert len(events) == 40


def test_words_under_a_call_are_still_read_when_they_tell_of_an_error(tmp_path, read_both_ways):
    lines = stamped([f"finish=stop prompt_tokens={900 + at} output_tokens=9" for at in range(12)])
    lines += ["2026-03-10T10:09:00: calling the model failed", "2026-03-10T10:09:00:   prompt is too long"]
    events, _ = read_both_ways(written(tmp_path, lines))
    assert events[-1].kind == "context_overflow"


def test_half_an_emoji_is_read_like_any_text(tmp_path, read_both_ways):
    call = '{{"time": {}, "msg": "call \\ud83d", "finish_reason": "stop", "prompt_tokens": {}}}'
    events, _ = read_both_ways(
        written(tmp_path, (call.format(1_773_000_000 + at, 900 + at) for at in range(20)))
    )
    assert [event.kind for event in events] == ["ok"] * 20


def test_the_total_says_each_time_whether_the_cache_is_inside_the_input(tmp_path, read_both_ways):
    call = "usage input_tokens={} cache_read_input_tokens=400 output_tokens=600 total_tokens={}"
    lines = [call.format(9000 + at, 9600 + at) for at in range(20)] + [call.format(9100, 10_100)]
    events, votes = read_both_ways(written(tmp_path, stamped(lines)))
    assert [event.prompt_tokens for event in events[-3:]] == [9018, 9019, 9500]
    assert votes < 15


def test_a_count_that_is_too_large_stays_unknown(tmp_path, read_both_ways):
    outputs = [*range(1000, 1020), 123_456_789, 1020]
    lines = [f"finish=stop prompt_tokens={9000 + at} output_tokens={one:,}" for at, one in enumerate(outputs)]
    events, _ = read_both_ways(written(tmp_path, stamped(lines)))
    assert [event.output_tokens for event in events[-3:]] == [1019, None, 1020]


def test_a_number_of_hundreds_of_digits_does_no_harm(tmp_path, read_both_ways):
    lines = [f"finish=stop prompt_tokens=9000 n={10**400 + at} latency_ms={90 + at}" for at in range(20)]
    events, _ = read_both_ways(written(tmp_path, stamped(lines)))
    assert len(events) == 20


def test_wordings_that_do_not_last_are_seldom_learned(tmp_path, monkeypatch):
    made, make = [], layout_learner.layout_of
    monkeypatch.setattr(layout_learner, "layout_of", lambda *given: made.append(given) or make(*given))
    tasks = ("".join(chr(97 + int(digit)) for digit in f"{at // 6:03}") for at in range(1500))
    lines = (f"finish=stop prompt_tokens={900 + at} task={task}" for at, task in enumerate(tasks))
    assert len(read(written(tmp_path, stamped(lines)))) == 1500
    assert 0 < len(made) < 100


def test_the_last_frame_of_a_traceback_says_whose_error_it_is(tmp_path):
    frames = ['  File "/app/bot.py", line 9, in wake', "    r = call()"]
    frames += ['  File "/v/site-packages/telegram/request.py", line 80, in send', "    raise err"]
    lines = ["finish=stop prompt_tokens=900", "Traceback (most recent call last):", *frames]
    events = read(written(tmp_path, stamped([*lines, "Exception: 429 Too Many Requests"])))
    assert [event.kind for event in events if event.kind != "reading"] == ["ok"]
