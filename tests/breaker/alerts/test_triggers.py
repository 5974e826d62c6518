import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from breaker.alerts.triggers import Triggers
from collectors.model.events import Event, Evidence, Incident, IncidentKind, Kind
from collectors.model.views import AgentView, ContextView, NotesView, Status, Verdict

NOW = 1_800_000_000.0
DAY_AGO = NOW - 86400


def event(kind, line=1, time=NOW, **fields):
    return Event(kind, "the reason", time, evidence=(Evidence("out.log", "text", line),), **fields)


def loop(line=1, time=NOW, number=1):
    opening = (event(Kind.CONTEXT_OVERFLOW, line, time, prompt_tokens=204_000),)
    return Incident(IncidentKind.DEATH_LOOP, number, time, "Too long.", "Reset it.", events=opening)


def ended(incident, end=NOW):
    return replace(incident, open=False, end=end)


def view(*incidents, **fields):
    return AgentView("sol", Verdict(Status.HEALTHY, "", ""), incidents=incidents, **fields)


def titles(notices):
    return [notice.title for notice in notices]


def live_through(triggers, sizes, sessions=(None,), **context):
    """Return each call that alerted, and the last view."""
    events, alerted = (), {}
    for line, size in enumerate(sizes, 1):
        events += (event(Kind.OK, line, prompt_tokens=size, session=sessions[line % len(sessions)]),)
        latest = view(events=events, context=ContextView(size, 100, **context))
        alerted |= dict.fromkeys(triggers.observe(events[-1:], latest, NOW), size)
    return alerted, latest


def test_an_incident_alerts_once_when_it_opens_and_once_when_it_ends():
    triggers = Triggers()
    (opened,) = triggers.observe([], view(loop(), context=ContextView(window=200_000)), NOW)
    assert (opened.agent, opened.level, opened.title) == ("sol", "critical", "Death loop")
    assert (opened.body, opened.tokens, opened.window, opened.advice) == (
        "Too long.",
        204_000,
        200_000,
        "Reset it.",
    )
    assert triggers.observe([event(Kind.CONTEXT_OVERFLOW, 9)], view(loop()), NOW) == []
    over = view(ended(loop(), NOW + 300))
    (closed,) = triggers.observe([], over, NOW + 300)
    assert (closed.level, closed.body) == ("resolved", "It is over, after 5 min.")
    assert triggers.observe([], over, NOW + 301) == []


@given(st.lists(st.booleans(), min_size=8, max_size=8))
def test_every_incident_gets_both_alerts_whenever_we_look(looks):
    triggers, notices = Triggers(), []
    for step, look in enumerate([*looks[:-1], True]):
        # All four look the same, as in a log without times that is emptied between them.
        incidents = [ended(loop(number=number)) for number in range(step // 2 + 1)]
        incidents[-1] = replace(incidents[-1], open=step % 2 == 0)
        notices += triggers.observe([], view(*incidents), NOW) if look else []
    assert titles(notices) == ["Death loop", "Death loop ended"] * 4
    assert len({notice.key for notice in notices}) == 8


def test_the_past_alerts_only_for_what_is_open_and_recent():
    triggers = Triggers()
    past = view(ended(loop(1)), loop(2, DAY_AGO, 2), loop(3, NOW - 60, 3))
    assert titles(triggers.catch_up(past, NOW)) == ["Death loop"]
    assert triggers.observe([], past, NOW) == []


def test_an_old_loop_alerts_if_it_failed_lately_or_fails_again():
    old, failure = loop(time=DAY_AGO), event(Kind.CONTEXT_OVERFLOW, 9)
    assert titles(Triggers().catch_up(view(old, events=(failure,)), NOW)) == ["Death loop"]
    triggers = Triggers()
    assert triggers.catch_up(view(old, last_record_at=NOW), NOW) == []
    assert titles(triggers.observe([failure], view(old), NOW)) == ["Death loop"]


def test_old_incidents_in_a_file_that_turns_up_late_do_not_alert():
    assert Triggers().observe([], view(ended(loop(time=DAY_AGO), DAY_AGO + 5)), NOW) == []


def test_keys_agree_between_processes_and_after_a_restart_in_a_log_without_times():
    one = Triggers().observe([], view(loop(time=NOW - 0.1)), NOW)
    other = Triggers().observe([], view(loop(time=NOW + 0.1, number=7)), NOW)
    restarted = Triggers().catch_up(view(loop(time=None), last_record_at=NOW), NOW)
    assert one[0].key == other[0].key == restarted[0].key
    assert (one[0].witnessed, restarted[0].witnessed) == (True, False)
    assert Triggers().observe([], view(loop(line=50)), NOW)[0].key != one[0].key


@pytest.mark.parametrize("kind", [IncidentKind.STALL, IncidentKind.NOTES_OVERFLOW])
def test_a_state_that_each_start_finds_anew_keeps_its_key(kind):
    def found_at(now):
        seen = view(Incident(kind, 1, now, "", ""), last_ok=event(Kind.OK), notes=NotesView(9, 5, NOW))
        return Triggers().observe([], seen, now)

    assert found_at(NOW) == found_at(NOW + 900)
    assert not found_at(NOW)[0].witnessed


def test_a_filling_context_alerts_again_only_after_it_had_room():
    alerted, latest = live_through(Triggers(), [50, 85, 91, 88, 92, 75, 96, 20, 93, 94])
    assert list(alerted.values()) == [91, 93]
    assert Triggers().catch_up(latest, NOW)[0].key == list(alerted)[1].key != next(iter(alerted)).key


def test_a_context_that_fills_fast_alerts_sooner():
    ((notice, size),) = live_through(Triggers(), [75, 82, 91], full_in_s=300)[0].items()
    assert (size, notice.body) == (82, "The context is 82% full. At this rate it fills in about 5 min.")


def test_a_roomy_session_beside_a_full_one_does_not_repeat_the_alert():
    assert list(live_through(Triggers(), [91, 10, 92, 11, 93], ("a", "b"))[0].values()) == [91]


def test_a_full_context_of_long_ago_does_not_alert():
    triggers = Triggers()
    stale = view(events=(event(Kind.OK, time=DAY_AGO),), context=ContextView(95, 100), last_record_at=DAY_AGO)
    assert triggers.catch_up(stale, NOW) + triggers.observe([], stale, NOW) == []


@pytest.mark.parametrize("kind", [Kind.QUOTA_EXHAUSTED, Kind.AUTH_ERROR])
def test_spent_quota_and_a_dead_login_alert_once_for_each_episode(kind):
    triggers, events, alerted = Triggers(), (), {}
    story = {1: kind, 5000: kind, 5010: Kind.OK, 5020: kind, 5030: Kind.OK, 9000: kind, 9010: kind}
    for second, happened in story.items():
        events += (event(happened, second, NOW + second),)
        for notice in triggers.observe(events[-1:], view(events=events), NOW + second):
            alerted[second] = notice
    assert list(alerted) == [1, 9000]
    assert Triggers().catch_up(view(events=events), NOW + 9020)[0].key == alerted[9000].key
    assert Triggers().catch_up(view(events=events), NOW + 90_000) == []


def test_a_login_that_was_renewed_at_once_does_not_alert():
    events = (event(Kind.AUTH_ERROR), event(Kind.OK, 2))
    assert Triggers().observe(events, view(events=events), NOW) == []
