"""What a logger puts around a message must not change what the message is read as."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from collectors.explain import judge
from collectors.profiles.rules import Rule, rules_with
from tests.support.night import kinds, read

START = datetime(2026, 3, 10, 10, tzinfo=UTC)
LOGGERS = {
    "Python's default": "{level}:root:{text}",
    "Python, with colons": "{day} {clock},000:{level}:agent:{text}",
    "Python, with bars": "{day} {clock},000|{level}|agent|{text}",
    "Python, on line 429": "{day} {clock},000 {level} main.py:429 {text}",
    "a logger named bot": "{day} {clock},000 [{level}] bot: {text}",
    "a logger named assistant": "{day} {clock},000 {level} assistant: {text}",
    "loguru's JSON": '{{"text": {json}, "record": {{"message": {json}, "time": {{"timestamp": {epoch}}}}}}}',
    "structlog's JSON": '{{"event": {json}, "level": "{level}", "timestamp": "{day}T{clock}Z"}}',
    "logfmt": "time={day}T{clock}Z level={level} msg={json}",
    "Go, with the file": "{day} {clock} main.go:88: {text}",
    "zap": "{day}T{clock}.000Z\t{level}\tagent/main.go:88\t{text}",
    "Ruby": "I, [{day}T{clock}.000000 #4242]  {level} -- agent: {text}",
    "Nest": "[Nest] 4242  - {day} {clock}     {level} [AgentService] {text}",
    "brackets side by side": "[{day} {clock}][{level}] {text}",
    "seconds since 1970": "[{epoch}] {text}",
}
CALLS = {
    "finish first": "finish_reason={} prompt_tokens={} completion_tokens=70",
    "size first": "prompt_tokens={1}, completion_tokens=70, finish_reason={0}",
    "a label first": "LLM response: finish={} in={} out=70",
    "JSON": '{{"finish_reason": "{}", "usage": {{"prompt_tokens": {}, "completion_tokens": 70}}}}',
}
TOO_LONG = "Error code: 400 - prompt is too long: 204000 tokens > 200000 maximum"
GOOD = "finish_reason=stop prompt_tokens=900 completion_tokens=50"


def logged(folder, logger, messages):
    lines = []
    for minute, (level, text) in enumerate(messages):
        at = START + timedelta(minutes=minute)
        parts = {"day": at.date(), "clock": at.time(), "epoch": round(at.timestamp())}
        lines.append(logger.format(level=level, text=text, json=json.dumps(text), **parts))
    (path := folder / "sol-out.log").write_text("".join(f"{line}\n" for line in lines))
    return read(path)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("logger", LOGGERS)
def test_calls_are_read_alike_under_any_logger(tmp_path, logger, call):
    calls = [("INFO", CALLS[call].format(*facts)) for facts in (("stop", 9000), ("length", 9500))]
    events = logged(tmp_path, LOGGERS[logger], [*calls, ("ERROR", TOO_LONG)]).events
    assert [(event.kind, event.prompt_tokens) for event in events] == [
        ("ok", 9000),
        ("truncated", 9500),
        ("context_overflow", 204_000),
    ]
    if logger != "Python's default":
        assert [event.time - events[0].time for event in events] == [0, 60, 120]


@pytest.mark.parametrize("logger", ["structlog's JSON", "logfmt"])
def test_an_error_that_a_message_only_quotes_is_none(tmp_path, logger):
    said = ("INFO", f"Received message from Kim: {TOO_LONG}")
    assert kinds(logged(tmp_path, LOGGERS[logger], [("INFO", GOOD), said])) == ["ok"]


def test_the_later_lines_of_a_reply_are_its_own_words(tmp_path):
    reply = ("INFO", f"Assistant: Your log says this.\n\n{TOO_LONG}")
    view = logged(tmp_path, "{day} {clock},000 {level} {text}", [("INFO", GOOD), reply, reply, reply])
    assert "context_overflow" not in kinds(view)


def test_a_row_of_a_table_is_no_stamp(tmp_path):
    view = logged(tmp_path, "{text}", [("", "2020-01-01 10:00:00,7,apples"), ("", GOOD)])
    assert view.events[0].time is None


@pytest.mark.parametrize(
    "lines",
    [
        [f"response: {GOOD}"],
        [f"completion: model=toy, {GOOD}"],
        ["response:\n  finish_reason: stop\n  prompt_tokens: 900\n  completion_tokens: 50"],
        [f"{GOOD} reply: Note: all is well"],
        [f"{GOOD} reply=None of them wrote"],
        [f"{GOOD} reply=- first item"],
        [f"{GOOD} text=0 new messages"],
        [f"{GOOD} content='' tool=search"],
        ["done_reason=stop prompt_eval_count=900 eval_count=50 content=''"],
        ["finish_reason=stop prompt_tokens=0 completion_tokens=0"],
        ["finish_reason=stop in=None out=None"],
        ['{"message": {"role": "assistant", "content": ""}, "done_reason": "stop", "eval_count": 50}'],
        ["finishReason=STOP text='' toolCalls=0 candidatesTokenCount=50 thoughtsTokenCount=200"],
        [f"{GOOD} reply='<think>Okay, the user wants'"],
        [f"{GOOD} reply='' reasoning='nothing new' action=wait"],
        [f'{GOOD} response={{"should_reply": false, "reply": "", "reasoning": "nothing new"}}'],
        [f"{GOOD} context_length_exceeded=False"],
        [f"{GOOD} question=why is my prompt is too long"],
        [f"{GOOD} prev_error='prompt is too long'"],
        [GOOD, "no reply needed"],
        [GOOD, "sent to telegram, response: None"],
        [GOOD, 'ran ls status=0 output=""'],
        [GOOD, '{"event": "shell", "output": "", "status": "ok"}'],
        [GOOD, '{"type": "message", "text": "", "photo": "cat.jpg"}'],
    ],
    ids=lambda lines: lines[-1].removeprefix(GOOD),
)
def test_a_good_call_is_not_taken_for_a_failed_one(tmp_path, lines):
    assert kinds(logged(tmp_path, "{text}", [("", line) for line in lines])) == ["ok"]


@pytest.mark.parametrize(
    "lines",
    [
        [f"content= {GOOD}"],
        [f"content:  {GOOD}"],
        [f"content=None {GOOD}"],
        [f"content=None with {GOOD}"],
        [f"content: {GOOD}"],
        [f"content='' tool='none' {GOOD}"],
        ["done_reason=stop eval_count=50 content='' thinking='hm, so' tool_calls=None"],
        [f"{GOOD} action=llm_call reply=''"],
        [f"{GOOD} parsed=False should_retry=True reply=''"],
        [f"{GOOD} reply='<think>{'hm ' * 60}'"],
        ["done_reason=stop eval_count=50 response='' thinking='hm, so'"],
        [f"{GOOD} reasoning=15800 content=0"],
        [f"{GOOD} reply='<think>hm, so</think>'"],
        [GOOD, "text_chars=0"],
        [GOOD, '{"type": "text", "text": ""}'],
    ],
    ids=lambda lines: lines[-1].removesuffix(GOOD),
)
def test_a_blank_call_still_is(tmp_path, lines):
    assert kinds(logged(tmp_path, "{text}", [("", line) for line in lines])) == ["reasoning_only"]


def test_a_providers_library_among_the_frames_shows_whose_timeout_it_is(tmp_path):
    frames = '  File "/v/site-packages/{}/_client.py", line 80, in request\n    raise err'
    for library, expected in (("anthropic", ["ok", "network_error"]), ("feedparser", ["ok"])):
        failure = f"Traceback (most recent call last):\n{frames.format(library)}\nTimeoutError: timed out"
        view = logged(tmp_path, "{day}T{clock}: {text}", [("", GOOD), *(("", one) for one in [failure])])
        assert kinds(view) == expected


def test_a_user_s_rule_sees_the_whole_of_a_logfmt_line():
    rules = rules_with((Rule("own.1", "context_overflow", "why=brain"),))
    assert judge('level=warn msg="turn 4: gave up" why=brain', rules).kind == "context_overflow"
