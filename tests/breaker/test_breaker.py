import shutil
import threading

import pytest
from msgspec.structs import replace

from breaker.settings import ArchiveStep, Mode, RunStep
from breaker.views import Command, Phase, Refusal
from collectors.model.events import FAILED, STUCK_THINKING, Incident, IncidentKind, Kind
from collectors.model.views import ContextView, NotesView, ProcessView
from tests.breaker.bench import START, Bench, event, mark, view_of

OVERFLOW = Kind.CONTEXT_OVERFLOW


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, lambda bench: [ArchiveStep(bench.session), mark("cleared", bench.work)])


@pytest.mark.parametrize("kind", [OVERFLOW, *sorted(STUCK_THINKING)])
def test_the_third_failure_trips_it_and_a_smaller_good_call_closes_it(bench, kind):
    bench.fail(2, kind, prompt_tokens=204_118)
    view = bench.circuit.view()
    assert (view.overflow_strikes + view.reasoning_strikes, bench.resets) == (2, 0)
    bench.fail(1, kind, prompt_tokens=204_118)
    assert bench.circuit.view().phase is Phase.HALF_OPEN
    (reset,) = bench.another().own_resets()
    assert reset.by_turnwatch
    assert reset.evidence[0].path.endswith("actions.jsonl")
    bench.hear(event(Kind.OK, bench.now, prompt_tokens=70_125))
    assert bench.circuit.view().phase is Phase.CLOSED
    assert [notice.level for notice in bench.notices] == ["critical", "resolved"]
    assert "70,125 tokens (it was 204,118)" in bench.notices[1].body


def test_note_and_alert_come_before_the_steps_and_a_hanging_alert_stops_nothing(bench):
    seen, never = [], threading.Event()

    def hang(notice):
        seen.append((bench.notes.exists(), bench.session.exists()))
        never.wait()

    bench.circuit = bench.another(alert=hang)
    bench.fail()
    never.set()
    assert seen == [(True, True)]
    assert not bench.session.exists()


def test_an_alert_that_raises_stops_nothing(bench):
    bench.circuit = bench.another(alert=lambda notice: 1 / 0)
    bench.fail()
    assert bench.resets == 1


def test_passing_failures_neither_strike_nor_clear(bench):
    bench.fail(2)
    for kind in sorted(FAILED - STUCK_THINKING - {OVERFLOW}):
        bench.fail(3, kind)
    assert bench.resets == 0
    bench.fail(1)
    assert bench.resets == 1


def test_subagents_never_trip_it_and_sessions_do_not_add_up(bench):
    bench.fail(5, subagent=True)
    bench.fail(2, session="a")
    bench.fail(2, session="b")
    assert bench.resets == 0
    bench.hear(event(Kind.OK, session="b"), event(Kind.OK, session="a", subagent=True))
    bench.fail(1, session="a")
    assert bench.resets == 1
    bench.hear(event(Kind.OK, bench.now, session="b"))
    assert bench.circuit.view().phase is Phase.HALF_OPEN
    bench.hear(event(Kind.OK, bench.now, session="fresh"))
    assert bench.circuit.view().phase is Phase.CLOSED


def test_started_in_a_loop_it_waits_for_the_next_live_failure(bench):
    bench.circuit.catch_up([event(OVERFLOW, START - 100 + number) for number in range(9)])
    bench.wait(100)
    assert (bench.resets, bench.circuit.view().overflow_strikes) == (0, 9)
    bench.fail(1)
    assert bench.resets == 1


@pytest.mark.parametrize("kind", [Kind.OK, Kind.TRUNCATED, Kind.CONTEXT_RESET, Kind.COMPACTION])
@pytest.mark.parametrize("delay_s", [None, 0.5])
def test_a_recovery_just_after_the_third_failure_cancels_the_trip(bench, kind, delay_s):
    failures = [event(OVERFLOW, bench.now)] * 3
    if delay_s is None:
        bench.hear(*failures, event(kind, bench.now))
    else:
        bench.hear(*failures)
        bench.now += delay_s
        bench.hear(event(kind, bench.now))
    bench.wait(100)
    assert bench.resets == 0


def test_it_waits_for_a_recovery_that_the_view_already_shows(bench):
    bench.hear(*[event(OVERFLOW)] * 3)
    bench.wait(2, view_of(events=(event(OVERFLOW), event(Kind.CONTEXT_RESET))))
    bench.hear(event(Kind.CONTEXT_RESET))
    bench.wait(100)
    assert bench.resets == 0


def test_errors_from_before_the_harness_reset_do_not_count(bench):
    bench.hear(event(Kind.CONTEXT_RESET, bench.now), *[event(OVERFLOW, bench.now - 5)] * 3)
    bench.wait(100)
    assert bench.resets == 0


def test_it_holds_during_a_compaction_and_a_cooldown(tmp_path):
    bench = Bench(tmp_path, lambda bench: [mark("cleared", bench.work)], cooldown_s=400)
    bench.fail(4, view=view_of(compacting=True))
    bench.wait(10)
    assert bench.resets == 0
    bench.fail(1)
    bench.fail(4)
    bench.wait(500)
    assert bench.resets == 1
    assert sum("compacting" in text or "cooldown" in text for text in bench.said) == 2
    bench.fail(1)
    assert bench.resets == 2


CLOCKS = {
    "true": lambda now: now,
    "whole seconds": lambda now: float(int(now)),
    "five hours behind": lambda now: now - 5 * 3600,
    "India": lambda now: now + 5.5 * 3600,
    "scripted": lambda now: 1e9 + 123 + (now - START) * 7,
}


@pytest.mark.parametrize("stamp", CLOCKS.values(), ids=CLOCKS)
def test_on_any_clock_late_errors_are_ignored_and_new_ones_are_not(tmp_path, stamp):
    bench = Bench(tmp_path, lambda bench: [mark("cleared", bench.work)], cooldown_s=0)
    for resets in (1, 2):
        for _ in range(3):
            bench.now += 3.25
            last = stamp(bench.now)
            bench.hear(event(OVERFLOW, last))
        bench.wait(5)
        bench.hear(*[event(OVERFLOW, last - 1)] * 3)
        bench.wait(5)
        assert bench.resets == resets
        assert last < bench.circuit.own_resets()[-1].time < stamp(bench.now - 8)


@pytest.mark.parametrize("stamp", [None, 1e9])
def test_without_useful_stamps_the_backlog_is_ignored_and_new_errors_are_not(tmp_path, stamp):
    bench = Bench(tmp_path, lambda bench: [mark("cleared", bench.work)], cooldown_s=0)
    failures = [event(OVERFLOW, stamp)] * 3
    for resets in (1, 2):
        bench.hear(*failures)
        bench.wait(1)
        bench.hear(*failures)
        bench.wait(5)
        assert bench.resets == resets


@pytest.mark.parametrize("timed", [True, False])
def test_a_restart_does_not_count_the_streak_that_was_already_reset(bench, timed):
    past = [event(OVERFLOW, bench.now if timed else None)] * 3
    bench.hear(*past)
    bench.wait(100)
    bench.circuit = bench.another()
    bench.circuit.catch_up(past)
    bench.fail(2)
    assert bench.resets == 1


def test_two_processes_reset_once_between_them(bench):
    both = [bench.circuit, bench.another()]
    bench.fail(circuits=both)
    bench.hear(event(Kind.OK, bench.now), circuits=both)
    assert bench.marks == ["cleared"]
    assert bench.titles == ["Death loop: resetting", "Reset helped"]


def test_past_the_budget_it_locks_until_a_person_releases_it(bench):
    big_notes = view_of(notes=NotesView(250_000, 20_000, None))
    for _ in range(5):
        bench.circuit = bench.another()
        bench.fail(view=big_notes)
    assert (bench.resets, bench.another().view().phase) == (3, Phase.LOCKED)
    assert bench.titles.count("Reset did not help") == 3
    assert bench.titles.count("Breaker locked") == 1
    assert "turnwatch prune sol" in bench.notices[-1].advice
    bench.wait(2 * 3600)
    bench.fail()
    assert bench.resets == 3
    assert "released" in bench.another().command(Command.RELEASE)
    bench.fail(1)
    assert bench.resets == 4


@pytest.mark.parametrize(("recovers", "resets"), [(False, 3), (True, 5)])
def test_slow_resets_lock_it_only_if_they_never_help(bench, recovers, resets):
    for _ in range(5):
        bench.fail()
        bench.hear(*[event(Kind.OK, bench.now)] * recovers)
        bench.wait(3600)
    assert bench.resets == resets


def test_a_good_call_that_is_no_smaller_did_not_help(tmp_path):
    bench = Bench(tmp_path, lambda bench: [mark("restart", bench.work)])
    bench.fail(3, Kind.REASONING_ONLY, prompt_tokens=150_000)
    bench.hear(event(Kind.OK, bench.now, prompt_tokens=151_000))
    assert "did not shrink" in bench.notices[-1].body
    assert "restart alone" in bench.notices[-1].advice


def test_a_trip_whose_steps_fail_calls_a_person(tmp_path):
    bench = Bench(tmp_path, lambda bench: [RunStep(("false",), bench.work)])
    bench.fail()
    assert bench.titles == ["Death loop: resetting", "Reset failed"]
    assert (bench.resets, bench.circuit.view().resets_this_hour) == (0, 1)


def test_observing_it_says_once_what_it_would_have_done_until_another_process_arms_it(tmp_path):
    bench = Bench(tmp_path, mode=Mode.OBSERVE)
    bench.fail(6, circuits=[bench.circuit, bench.another()])
    (said,) = bench.said
    assert said.startswith("Would have reset: three calls in a row")
    bench.another().command(Command.ARM)
    bench.wait(100)
    assert (bench.resets, bench.notices, bench.notes.exists()) == (0, [], False)
    bench.fail(1)
    assert bench.resets == 1


def test_disarming_and_pausing_reach_a_running_process(bench):
    bench.another().command(Command.DISARM)
    bench.fail()
    bench.another().command(Command.ARM)
    bench.another().command(Command.PAUSE, 300)
    bench.fail(4)
    assert bench.resets == 0
    bench.fail(1)
    assert bench.resets == 1
    bench.another().command(Command.PAUSE, 300)
    bench.another().command(Command.RESUME)
    assert bench.circuit.view().paused_until is None
    with pytest.raises(Refusal, match="pause lasts"):
        bench.circuit.command(Command.PAUSE, float("nan"))


def test_an_untrusted_config_acts_only_when_a_person_asks(bench):
    bench.circuit = bench.another(trusted=False)
    bench.fail()
    assert "turnwatch trust" in bench.circuit.view().hindrance
    assert (bench.resets, bench.notes.exists()) == (0, False)
    assert bench.reset().ok
    bench.wait(100)
    bench.fail()
    assert (bench.resets, bench.notices) == (1, [])
    bench.circuit.reconfigure(bench.settings, trusted=True)
    bench.fail(1)
    assert bench.resets == 2


def test_read_only_refuses_everything_and_writes_nothing(bench):
    circuit = bench.circuit = bench.another(read_only=True)
    bench.fail()
    for action in (
        bench.reset,
        bench.undo,
        lambda: circuit.prune(print),
        lambda: circuit.command(Command.DISARM),
    ):
        with pytest.raises(Refusal, match="read-only"):
            action()
    assert "Would have reset" in bench.said[0]
    assert not bench.state.exists()


def test_a_damaged_state_locks_it_until_it_is_set_aside(bench):
    bench.circuit.command(Command.ARM)
    (path,) = bench.state.rglob("state.json")
    path.write_bytes(b'{"version": 1, "sta\xff')
    bench.fail(4)
    assert (bench.resets, bench.titles) == (0, ["The breaker cannot act"])
    assert "damaged" in bench.circuit.view().hindrance
    bench.another().command(Command.RELEASE)
    bench.wait(1)
    assert bench.circuit.view().hindrance is None
    bench.fail(1)
    assert bench.resets == 1
    assert list(bench.state.rglob("state.damaged-*"))


def test_a_state_from_a_newer_version_is_left_alone(bench):
    bench.circuit.command(Command.ARM)
    next(bench.state.rglob("state.json")).write_text('{"version": 2}')
    with pytest.raises(Refusal, match="newer"):
        bench.circuit.command(Command.RELEASE)


def test_nothing_is_done_that_cannot_be_recorded(bench):
    bench.circuit.command(Command.ARM)
    (next(bench.state.rglob("state.json")).parent / "state.json.new").mkdir()
    bench.fail(4)
    assert "Cannot write" in bench.circuit.view().hindrance
    assert (bench.session.exists(), bench.notes.exists()) == (True, False)
    assert bench.titles == ["The breaker cannot act"]


FULL = view_of(context=ContextView(tokens=170_000, window=200_000))


@pytest.mark.parametrize(
    "busy", [{"in_call": True}, {"compacting": True}, {"process": ProcessView("stopped", live=True)}]
)
def test_a_planned_reset_waits_for_a_live_call_and_the_end_of_the_turn(tmp_path, busy):
    bench = Bench(tmp_path, reset_at=0.8)
    bench.circuit.catch_up([event(Kind.OK, bench.now)])
    bench.wait(100, FULL)
    bench.hear(event(Kind.OK, bench.now, finish_reason="tool_use"), view=FULL)
    bench.wait(100, FULL)
    bench.hear(event(Kind.OK, bench.now, finish_reason="end_turn"), view=FULL)
    bench.wait(100, replace(FULL, **busy))
    assert bench.resets == 0
    bench.wait(200, FULL)
    assert (bench.resets, bench.titles) == (1, ["Planned reset"])


def test_a_planned_reset_is_not_repeated_for_an_agent_that_wakes_full(tmp_path):
    bench = Bench(tmp_path, lambda bench: [mark("cleared", bench.work)], reset_at=0.8)
    bench.fail(5, Kind.OK, view=FULL, prompt_tokens=170_000)
    assert bench.resets == 1
    assert "wakes above" in bench.said[-1]


def test_another_incident_trips_it_only_if_configured_live_and_once(tmp_path):
    looping = view_of(incidents=(Incident(IncidentKind.TOOL_LOOP, 1, START, "", ""),))
    default = Bench(tmp_path / "default")
    default.fail(2, Kind.OK, view=looping)
    bench = Bench(tmp_path, lambda b: [mark("cleared", b.work)], trips_on=frozenset({IncidentKind.TOOL_LOOP}))
    bench.fail(view=looping)
    assert (default.resets, bench.resets) == (0, 0)
    bench.fail(4, Kind.OK, view=looping)
    assert bench.resets == 1


def test_a_harness_that_compacts_in_vain_after_every_overflow_gets_one_chance(tmp_path):
    bench, resets = Bench(tmp_path), []
    for _ in range(4):
        bench.hear(event(Kind.CONTEXT_OVERFLOW, bench.now), event(Kind.COMPACTION, bench.now))
        bench.wait(75)
        resets.append(bench.resets)
    assert resets == [0, 0, 0, 1]


def failing_before_it_clears(tmp_path):
    return Bench(tmp_path, lambda bench: [RunStep(("./no-such-command",), bench.work)], cooldown_s=4000)


def test_a_reset_by_hand_that_fails_and_clears_nothing_starts_no_cooldown(tmp_path):
    bench = failing_before_it_clears(tmp_path)
    assert not bench.reset().ok
    assert bench.circuit.view().cooldown_until is None
    (bench.work / "no-such-command").symlink_to(shutil.which("true"))
    assert bench.reset().ok
    assert bench.circuit.view().cooldown_until == bench.now + 4000


def test_the_cooldown_after_a_failed_trip_outlasts_a_failed_reset_by_hand(tmp_path):
    bench = failing_before_it_clears(tmp_path)
    bench.fail()
    until = bench.circuit.view().cooldown_until
    assert until is not None
    assert not bench.reset().ok
    bench.fail(6)
    view = bench.circuit.view()
    assert (view.cooldown_until, view.resets_this_hour) == (until, 1)
