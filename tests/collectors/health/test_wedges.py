import pytest

from collectors.health.errors import message_of, when_it_lifts
from collectors.health.stall import StallDetector
from collectors.health.state import AgentState, RuntimeInfo
from collectors.model.events import Event, Evidence, Kind
from collectors.model.phrases import clock
from collectors.model.spec import AgentSpec
from tests.support.night import START, incidents

GOOD = {"kind": Kind.OK}


def failure(kind, text, **more):
    return {"kind": kind, "evidence": (Evidence("sol.log", text),), **more}


def rejected(text):
    return failure(Kind.REQUEST_ERROR, f"Error code: 400 - {{'error': {{'message': '{text}'}}}}", status=400)


def events(calls, step_s=60):
    return [Event(reason="it failed", time=START + step_s * at, **call) for at, call in enumerate(calls)]


def view_of(calls, step_s=60, after_s=0, **spec):
    state, every = AgentState(AgentSpec("sol", **spec)), events(calls, step_s)
    state.extend(every)
    return state.view("sol", RuntimeInfo(), every[-1].time + after_s)


LIMITED = failure(Kind.RATE_LIMITED, "Error: 429 Slow down, try again in 2m30s")
IMAGE = rejected("image exceeds 5 MB maximum")
ODD = rejected("Unterminated string at line 1")


@pytest.mark.parametrize(
    ("calls", "is_poisoned"),
    [
        ([IMAGE] * 3, True),
        ([IMAGE, LIMITED, IMAGE, IMAGE], True),
        ([GOOD, *[ODD] * 3], True),
        ([ODD] * 3, False),
        ([GOOD, IMAGE, ODD, IMAGE], False),
        ([IMAGE, IMAGE, GOOD, IMAGE], False),
        ([GOOD, *[rejected("The model `house-9` does not exist")] * 3], False),
        ([GOOD, *[rejected("Unsupported parameter: temperature")] * 3], False),
        (
            [GOOD, *[rejected("Your organization must be verified to generate reasoning summaries")] * 3],
            False,
        ),
        ([rejected("house-1 does not support thinking")] * 3, False),
        ([GOOD, *[rejected("User location is not supported for the API use")] * 3], False),
        ([GOOD, *[failure(Kind.REFUSED, "Error: the image breaks the policy")] * 3], False),
    ],
)
def test_a_session_is_poisoned_by_alike_rejections_of_its_history(calls, is_poisoned):
    assert incidents(view_of(calls)) == ["poisoned_session"] * is_poisoned


@pytest.mark.parametrize(
    ("calls", "step_s", "expected"),
    [
        ([LIMITED] * 5, 150, ["outage"]),
        ([LIMITED] * 5, 149, []),
        ([LIMITED] * 9, 1, []),
        ([LIMITED] * 10, 1, ["outage"]),
        ([failure(Kind.UNKNOWN, "LLM call failed: the moon is wrong", is_error=True)] * 10, 1, ["outage"]),
        ([{"kind": Kind.UNKNOWN}] * 10, 1, []),
        ([{"kind": Kind.CANCELLED}] * 10, 1, []),
        ([LIMITED] * 6 + [GOOD] + [LIMITED] * 6, 1, []),
        ([{"kind": Kind.CONTEXT_OVERFLOW}] * 30, 60, ["death_loop"]),
        ([IMAGE] * 30, 60, ["poisoned_session"]),
    ],
)
def test_an_outage_is_a_run_of_failures_that_nothing_else_explains(calls, step_s, expected):
    assert incidents(view_of([GOOD, *calls], step_s)) == expected


def test_where_no_good_call_would_show_failures_far_apart_are_no_outage():
    assert incidents(view_of([LIMITED] * 12, step_s=86_400)) == []


def test_an_outage_quotes_the_provider_and_ends_at_a_good_call():
    view = view_of([GOOD, *[LIMITED] * 10])
    assert view.verdict.status == "critical"
    assert "Slow down" in view.verdict.detail
    assert f"lifts at {clock(START + 600 + 150, START + 600, seconds=True)}" in view.verdict.detail
    assert not view_of([GOOD, *[LIMITED] * 10, GOOD]).incidents[0].open


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '400 {"error":{"type":"x","message":"Could not process image"},"id":"r"}',
            "Could not process image",
        ),
        (
            """Error code: 400 - {'error': {'message': "The model's input is odd"}}""",
            "The model's input is odd",
        ),
        ("2026-03-10 10:00:00 ERROR LLM call failed: the moon is wrong", "the moon is wrong"),
        ('HTTP Request: POST https://llm.example/v1/messages "HTTP/1.1 400 Bad Request"', None),
    ],
)
def test_the_provider_s_message_is_found(text, message):
    assert message_of(events([failure(Kind.REQUEST_ERROR, text)])[0]) == message


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("You've hit your limit · resets 4pm (Europe/Berlin)", "4pm (Europe/Berlin)"),
        ("Your limit will reset at 2026-08-27 21:31:39", "2026-08-27 21:31:39"),
        ("Please try again later.", None),
    ],
)
def test_a_limit_that_names_its_end_is_quoted(text, moment):
    lifts = when_it_lifts(events([failure(Kind.QUOTA_EXHAUSTED, text)])[0])
    assert lifts == (moment and f"the limit lifts at {moment}")


def reply(tokens=60_000, digest="same"):
    return GOOD | {"prompt_tokens": tokens, "reply_digest": digest}


@pytest.mark.parametrize(
    ("calls", "step_s", "expected"),
    [
        ([reply()] * 20, 4, ["runaway"]),
        ([reply()] * 19, 4, []),
        ([reply()] * 40, 75, []),
        ([reply(tokens=40_000)] * 40, 4, []),
        ([reply(digest=str(turn)) for turn in range(40)], 4, []),
        ([GOOD | {"tool_digest": "same"}, reply()] * 20, 4, ["tool_loop"]),
        ([GOOD | {"tool_digest": "same"}, reply()] * 60, 35, ["tool_loop"]),
        ([GOOD | {"tool_digest": "same"}, reply()] * 60, 900, []),
    ],
)
def test_turns_that_repeat_are_a_fault_only_at_some_pace(calls, step_s, expected):
    assert incidents(view_of(calls, step_s)) == expected


def test_a_runaway_ends_when_it_stops():
    assert view_of([reply()] * 20, 4).incidents[0].open
    assert not view_of([reply()] * 20, 4, after_s=900).incidents[0].open
    assert not view_of([*[reply()] * 20, reply(digest="other")], 4).incidents[0].open


def test_spending_more_than_the_limit_in_an_hour_is_a_runaway():
    calls = [reply(digest=str(turn)) for turn in range(10)]
    assert incidents(view_of(calls, 600, tokens_per_hour=500_000)) == []
    assert view_of(calls, 60, tokens_per_hour=500_000).incidents[0].open
    assert not view_of(calls, 60, after_s=3600, tokens_per_hour=500_000).incidents[0].open


TOOL = GOOD | {"awaits_tool": True}


@pytest.mark.parametrize(
    ("every", "silent_s", "stall_after_s", "is_there", "stalls"),
    [
        (events([TOOL] * 20, 15), 720, None, False, True),
        (events([TOOL] * 20, 400), 720, None, False, False),
        (events([GOOD] * 20 + [TOOL], 15), 720, None, False, True),
        (events([GOOD] * 60, 0.1) + events([GOOD] * 8, 15)[1:], 720, None, False, True),
        (events([TOOL] * 2, 15), 360, 120, False, True),
        (events([GOOD] * 20, 15), 86_400, None, False, False),
        (events([GOOD] * 20, 15), 86_400, None, True, True),
    ],
)
def test_a_stall_is_judged_at_the_first_look(every, silent_s, stall_after_s, is_there, stalls):
    detector, end = StallDetector(stall_after_s), every[-1].time
    detector.watch_progress(every, None, end, end + silent_s, running=True, is_there=lambda: is_there)
    assert bool(detector.incidents) is stalls
