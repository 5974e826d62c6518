import pytest

from collectors.model.events import Evidence
from collectors.model.text import excerpt
from collectors.profiles.redaction import for_storage


def stored(line):
    return for_storage((Evidence("a.log", excerpt(line), 1),))[0].text


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ('llm replied "PRIVATE rate limit exceeded" (finish_reason=stop)', "(finish_reason=stop)"),
        ("llm gave 'it's PRIVATE to me' finish_reason=stop", "finish_reason=stop"),
        ("llm gave “PRIVATE words” finish_reason=stop", "finish_reason=stop"),
        ('finish_reason=stop gist="你好PRIVATE"', "finish_reason=stop"),
        ('finish_reason=stop prompt_tokens=450 message="PRIVATE words"', "prompt_tokens=450"),
        ('finish_reason=stop after "PRIVATE and never closed', "finish_reason=stop"),
        ("finish_reason=stop completion_tokens=3 -> PRIVATE diary", "completion_tokens=3"),
        ("finish_reason=stop → PRIVATE: prompt is too long", "finish_reason=stop"),
        ('400 prompt is too long while handling "PRIVATE tell me"', "prompt is too long"),
        ("""llm error="prompt is too long for 'PRIVATE tell me'" """, "prompt is too long"),
        ('llm 500 headers={"cookie":"a=1; sid=PRIVATE1"} retrying', "retrying"),
        ("llm 500 Set-Cookie: sid=PRIVATE123; Path=/", "llm 500"),
    ],
)
def test_conversation_and_cookies_are_not_stored(line, kept):
    assert "PRIVATE" not in stored(line)
    assert kept in stored(line)


@pytest.mark.parametrize(
    "line",
    [
        "Error code: 400 - {'error': {'message': 'Something odd happened', 'type': 'invalid_request_error'}}",
        'BadRequestError("prompt is too long")',
        'level=error msg="prompt is too long" time="2026-03-12 09:00:00"',
        "compacted 91,000 -> 12,000 tokens",
        "POST /v1/messages -> 429 rate limit exceeded",
        "turn 3 -> finish_reason=stop prompt_tokens=12",
        "the model's reply didn't end",
    ],
)
def test_errors_and_telemetry_are_stored_as_they_are(line):
    assert stored(line) == line


def test_a_line_is_judged_by_its_words_however_often_its_like_was_stored():
    for size in (900, 71_480):
        facts = f"finish_reason=stop prompt_tokens={size}"
        assert stored(facts) == facts
        assert "door code" not in stored(f'{facts} reply="the door code is {size}"')


def test_a_provider_s_words_about_a_tool_block_are_stored_whole():
    text = "Error code: 400 - {'message': '`tool_use` ids were found without `tool_result` blocks after it'}"
    assert for_storage((Evidence("sol.log", text),))[0].text == text
