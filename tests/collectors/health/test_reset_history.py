import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.handover.words import handover_lines
from collectors.health.reset_history import KEPT, Judgement, ResetHistory
from collectors.model.events import Event, Kind, ResetCause


def ok(tokens=None, time=None, **facts):
    return Event(Kind.OK, "", time, prompt_tokens=tokens, **facts)


def reset(cause=None, time=None, **facts):
    return Event(Kind.CONTEXT_RESET, "by the harness", time, cause=cause, **facts)


def three(kind):
    return [Event(kind, "")] * 3


def handovers(*events):
    resets = ResetHistory(500_000)
    resets.extend(events)
    return resets.handovers()


def test_a_handover_tells_the_whole_story():
    cuts = three(Kind.PREMATURE_END)
    (one,) = handovers(ok(250_000, 0, turn=84), *cuts, reset(ResetCause.STUCK, 9), ok(70_125, 20), ok(80_000))
    assert handover_lines(one) == [
        "Not justified: the model was not stuck (three cut streams).",
        "Context before: 250,000 tokens, 50%.",
        "Woke at 70,125 tokens, 14%.",
        "Last committed turn: 84.",
        "Recovered in 11 s.",
    ]


@pytest.mark.parametrize(
    ("before", "cause", "judgement"),
    [
        (three(Kind.CONTEXT_OVERFLOW), None, Judgement.JUSTIFIED),
        (three(Kind.REASONING_EXHAUSTED), ResetCause.STUCK, Judgement.JUSTIFIED),
        ([ok(480_000)], None, Judgement.JUSTIFIED),
        (three(Kind.RATE_LIMITED), ResetCause.STUCK, Judgement.UNJUSTIFIED),
        (three(Kind.RATE_LIMITED), ResetCause.REQUESTED, Judgement.PLANNED),
        ([ok(100)], None, Judgement.UNKNOWN),
        ([], ResetCause.STUCK, Judgement.UNKNOWN),
    ],
)
def test_a_reset_is_judged_by_the_calls_before_it(before, cause, judgement):
    assert handovers(*before, reset(cause))[0].judgement is judgement


@pytest.mark.parametrize(
    ("sizes", "creeping"), [((70, 80, 90), True), ((70, 90, 80), False), ((70, 71, 72), False)]
)
def test_creep_takes_three_rising_wakings(sizes, creeping):
    found = handovers(*(event for size in sizes for event in (reset(), ok(size * 1000))))
    assert [one.creeping for one in found] == [None, None, creeping]


def test_neither_a_rejected_prompt_nor_another_session_is_the_waking():
    overflow = Event(Kind.CONTEXT_OVERFLOW, "", prompt_tokens=600_000, session="a")
    events = ok(9, session="b"), ok(5, session="a"), reset(session="a"), ok(9, session="b"), overflow
    first, second = handovers(*events, ok(3, session="a/x", subagent=True), reset(session="a"))
    assert (first.woke_tokens, first.recovered, first.reset_again) == (None, None, True)
    assert (second.rejected_before, second.reset_again) == (600_000, False)


def test_only_the_latest_are_kept():
    assert len(handovers(*[reset(), ok(5)] * (KEPT + 5))) == KEPT


EVENTS = st.builds(
    Event,
    st.sampled_from([*Kind, Kind.CONTEXT_RESET]),
    st.just(""),
    session=st.sampled_from([None, "a", "b"]),
    prompt_tokens=st.sampled_from([None, 5, 9]),
)


@given(st.lists(EVENTS, max_size=40), st.integers(0, 40))
def test_batches_and_copies_change_nothing(events, split):
    resets = ResetHistory(500_000)
    resets.extend(events[:split])
    resets.copy().extend([reset(), ok(1)])
    resets.extend(events[split:])
    assert resets.handovers() == handovers(*events)
