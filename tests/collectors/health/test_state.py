import pytest

from collectors.health.stall import StallDetector
from collectors.health.state import AgentState, RuntimeInfo
from collectors.model.events import Event, Kind, ResetCause
from collectors.model.views import Activity, NotesView
from tests.support.night import START, incidents

SHORT = {
    ".": {"kind": Kind.OK},
    "x": {"kind": Kind.PREMATURE_END},
    "r": {"kind": Kind.REASONING_ONLY},
    "!": {"kind": Kind.CONTEXT_OVERFLOW},
    "4": {"kind": Kind.RATE_LIMITED},
    "5": {"kind": Kind.PROVIDER_ERROR, "status": 500},
    "t": {"kind": Kind.TRUNCATED},
    "T": {"kind": Kind.OK, "tool_digest": "same"},
    "c": {"kind": Kind.COMPACTION},
    "e": {"kind": Kind.PROCESS_EXIT},
    "S": {"kind": Kind.CONTEXT_RESET, "cause": ResetCause.STUCK},
    "F": {"kind": Kind.CONTEXT_RESET, "cause": ResetCause.FULL},
    "R": {"kind": Kind.CONTEXT_RESET},
    "W": {"kind": Kind.CONTEXT_RESET, "by_turnwatch": True},
}


def events(strip, sizes=None, **common):
    return [
        Event(reason="", time=START + 60 * at, prompt_tokens=sizes and sizes[at], **SHORT[mark], **common)
        for at, mark in enumerate(strip)
    ]


def view_of(all_events, window=None, after_s=0):
    state = AgentState()
    state.extend(all_events)
    return state.view("sol", RuntimeInfo(window=window), all_events[-1].time + after_s)


@pytest.mark.parametrize(
    ("strip", "expected"),
    [
        (".xxxS.", ["false_reset"]),
        (".xxR.", ["false_reset"]),
        (".xR.", []),
        (".xxF.", []),
        (".xxxF.", ["false_reset"]),
        (".xxxW.", []),
        (".xxx.S.", []),
        (".xxxSxxxS.", ["false_reset"]),
        (".rrrS.", ["reasoning_loop"]),
        (".rr.rr.", []),
        (".r4rxr", ["reasoning_loop"]),
        (".!!t!", []),
        (".!!R!", ["death_loop"]),
        (".!!!.!!!", ["death_loop", "death_loop"]),
        (".!!!R!!!R!!!R", ["death_loop", "reset_loop"]),
        ("R.R.R.", []),
        (".ee.e", ["crash_loop"]),
        ("e......e......e", []),
        ("TTTT.T", []),
        ("TTTTTT", ["tool_loop"]),
        (".c!c!c!", ["death_loop", "compaction_loop"]),
    ],
)
def test_an_incident_opens_once_for_each_episode(strip, expected):
    assert incidents(view_of(events(strip))) == expected


def test_an_agent_that_has_long_been_quiet_fills_in_so_many_calls_but_at_no_known_time():
    context = view_of(events("...", [1000, 2000, 3000]), window=10_000, after_s=86_400).context
    assert (context.full_in_s, context.full_in_calls) == (None, 7)


def test_a_loop_that_was_just_reset_is_not_to_be_reset_again():
    assert view_of(events(".!!!")).verdict.advice.startswith("Reset it")
    assert view_of(events(".!!!W")).verdict.advice == "It was reset at 23:54; wait for its next call."


def test_a_crash_loop_ends_after_ten_quiet_minutes():
    assert view_of(events("eee"), after_s=599).incidents[0].open
    assert view_of(events("eee"), after_s=600).incidents[0].end == START + 120 + 600


def test_sessions_side_by_side_have_their_own_streaks():
    first, second = events(".!!!", session="a"), events("....", session="b")
    view = view_of([event for pair in zip(second, first, strict=True) for event in pair] + second[-1:])
    assert [(incident.session, incident.open) for incident in view.incidents] == [("a", True)]


def test_a_new_session_id_after_a_reset_goes_on_with_the_story():
    view = view_of(events(".!!R", session="a") + events("!.", session="b"))
    assert [(incident.kind, incident.open) for incident in view.incidents] == [("death_loop", False)]


def test_a_rejected_prompt_does_not_move_the_gauge_and_a_reset_makes_it_unknown():
    context = view_of(events(".!", [900, 1300]), window=1000).context
    assert (context.tokens, context.rejected_tokens) == (900, 1300)
    context = view_of(events(".!R", [900, 1300, None]), window=1000).context
    assert (context.tokens, context.was_reset) == (None, True)


def test_the_forecast_follows_the_growth_since_the_last_drop():
    context = view_of(events(".....", [900, 100, 200, 300, 400]), window=1000).context
    assert (context.full_in_s, context.full_in_calls) == (360, 6)


@pytest.mark.parametrize(
    ("strip", "sizes", "status", "headline"),
    [
        (".", [790], "healthy", "Healthy."),
        (".", [800], "warning", "Context 80% full."),
        (".", [950], "critical", "Context 95% full."),
        (".4", None, "warning", "The last call failed."),
        (".555", [930, None, None, None], "critical", "Suspected overflow."),
        (".555", [400, None, None, None], "warning", "The last three calls failed."),
        ("...", [690, 700, 360], "warning", "Possible silent truncation at 23:52."),
        ("..", [700, 360], "healthy", "Healthy."),
        ("..c.", [690, 700, None, 360], "healthy", "Healthy."),
        (".xxxS.", None, "warning", "False reset at 23:54."),
        (".!!!R.", None, "healthy", "Healthy again. Death loop at 23:53."),
    ],
)
def test_the_verdict_names_the_worst_thing(strip, sizes, status, headline):
    sizes = sizes and [size and size * 100 for size in sizes]
    verdict = view_of(events(strip, sizes), window=100_000).verdict
    assert (verdict.status, verdict.headline) == (status, headline)


@pytest.mark.parametrize(
    ("strip", "doing", "first_look_s", "stalls"),
    [
        ("......", None, 0, True),
        ("......444", None, 0, True),
        ("......", Activity.CALLING, 0, True),
        ("......", Activity.SLEEPING, 0, False),
        ("......", Activity.COMPACTING, 0, False),
        ("......", None, 5000, False),
    ],
    ids=["silent", "retrying", "hung call", "asleep", "compacting", "stale at the start"],
)
def test_a_stall_is_measured_from_the_last_good_call(strip, doing, first_look_s, stalls):
    detector, past = StallDetector(None), events(strip)
    for after_s in (first_look_s, first_look_s + 1500):
        detector.watch_progress(past, doing, past[-1].time, past[-1].time + after_s, running=True)
    assert [incident.kind for incident in detector.incidents] == ["stall"] * stalls


def test_a_stall_that_is_found_at_the_start_began_when_the_call_was_overdue():
    detector, past = StallDetector(600), events("......")
    detector.watch_progress(past, None, past[-1].time, past[-1].time + 9000, running=True)
    assert [incident.start for incident in detector.incidents] == [past[-1].time + 600]


def test_notes_overflow_lasts_until_the_notes_shrink():
    detector = StallDetector(None)
    for now, tokens in enumerate((90, 110, 120, 80)):
        detector.watch_notes(NotesView(tokens, 100, None), now)
    assert [(incident.start, incident.end) for incident in detector.incidents] == [(1, 3)]
