import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from breaker.views import Feature, Move, Phase, Refusal
from collectors.health.state import AgentState, RuntimeInfo
from collectors.model.events import Event, Evidence, Kind
from tests.turnwatch.replay.nights import KINDS, START, events_of, moment, track_of
from turnwatch.replay import targets
from turnwatch.replay.logs import logs_around
from turnwatch.replay.player import Player
from turnwatch.replay.recordings import as_seen

scripts = st.text("".join(KINDS), min_size=1, max_size=40)
stamps = st.lists(st.none() | st.integers(0, 5).map(lambda step: START + step), min_size=40, max_size=40)


def decisions(script, gap_s=75, start=START, **settings):
    track = track_of(events_of(script, gap_s, start), **settings)
    return [action.text.partition(":")[0] for action in track.at(track.end).breaker.actions]


@given(scripts, st.lists(st.integers(0, 39), max_size=8))
def test_any_order_of_seeks_shows_what_reading_that_far_would(monkeypatch, script, seeks):
    monkeypatch.setattr("turnwatch.replay.track.COPY_EVERY", 4)
    events = events_of(script)
    track = track_of(events)
    for index in (seek % len(events) for seek in seeks):
        state, at = AgentState(), events[index].time
        state.extend(events[: index + 1])
        assert track.at(at).view == state.view("sol", RuntimeInfo(last_record_at=at), at)


@given(scripts, stamps)
def test_steps_visit_every_call_however_the_times_are_missing_equal_or_backwards(script, times):
    events = [replace(event, time=time) for event, time in zip(events_of(script), times, strict=False)]
    listed = [event for event in events if event.kind is not Kind.CONTEXT_SAMPLE]
    track = track_of(events)
    player = Player(track, track.end)
    for event in reversed(listed):
        assert track.at(player.place).view.events[-1] == event
        player.move(Move.PREVIOUS_CALL)
    for event in listed[1:]:
        player.move(Move.NEXT_CALL)
        assert track.at(player.place).view.events[-1] == event


def test_a_streak_is_answered_once_at_the_threshold():
    track = track_of(events_of("..!!!!!."))
    assert [track.at(place).breaker.phase is Phase.OPEN for place in track.places] == [0, 0, 0, 0, 1, 1, 1, 0]
    assert [track.at(place).breaker.overflow_strikes for place in track.places] == [0, 0, 1, 2, 3, 4, 5, 0]
    assert decisions("..!!!!!.") == ["Would have reset"]


def test_another_threshold_is_tried_against_the_past():
    assert decisions(".rr.") == decisions(".!!!.", threshold=4) == decisions(".xxxx.") == []
    assert decisions(".rr.", threshold=2) == ["Would have reset"]
    assert Feature.TRIP in track_of(events_of(".rr."), threshold=2).features


def test_the_breaker_leaves_a_harness_that_resets_itself_at_once():
    assert decisions(".!!!0.", gap_s=0.2) == decisions(".!!!0.", start=None) == []
    assert decisions(".!!!0.") == ["Would have reset"]


def test_the_budget_holds_only_where_there_are_times():
    assert decisions(".!!!" * 4) == [*["Would have reset"] * 3, "Would have locked"]
    assert decisions(".!!!" * 4, start=None) == ["Would have reset"] * 4


def test_a_planned_reset_is_rehearsed_once():
    events = [replace(event, window=1004) for event in events_of("......")]
    track = track_of(events, reset_at=0.998)
    (action,) = track.at(track.end).breaker.actions
    assert action.time == events[2].time


def test_playing_skips_idle_time_unless_told_not_to_and_stops_at_the_end():
    track = track_of(events_of("...", gap_s=3600))
    player = Player(track, track.start)
    player.move(Move.SKIP_IDLE_OR_NOT)
    player.move(Move.PLAY_OR_PAUSE)
    player.advance(2)
    assert player.place == START + 120
    player.move(Move.SKIP_IDLE_OR_NOT)
    player.advance(1)
    assert (player.playhead().seen, player.playing) == (2, True)
    player.advance(1)
    assert (player.place, player.playing) == (track.end, False)


def test_agents_share_a_moment_but_one_without_times_keeps_its_own():
    early, late = track_of(events_of("...."), "early"), track_of(events_of("..", start=START + 120), "late")
    untimed = track_of(events_of("...", start=None), "untimed")
    player = Player(early, START + 60)
    player.turn_to(untimed)
    player.move(Move.PREVIOUS_CALL)
    assert (player.playhead().time, player.playhead().seen) == (None, 2)
    assert player.place_in(early) == START + 60
    assert late.at(player.place_in(late)).view.verdict.headline == "Nothing recorded yet."


def test_it_opens_on_the_latest_landmark_of_any_agent_or_else_at_the_end():
    calm, troubled = track_of(events_of("........"), "calm"), track_of(events_of(".0.!!!."))
    assert targets.opening([calm, troubled]) == (troubled, START + 300)
    assert targets.opening([calm]) == (calm, calm.end)


def test_a_time_of_day_is_looked_for_in_the_recording_and_prefers_the_day_with_a_reset():
    track = track_of(events_of(".0..", gap_s=86_400, start=moment("2026-03-10 17:58:20")))
    assert targets.find("17:58", [track])[1] == moment("2026-03-11 17:58:20")
    assert targets.find("03:00", [track])[1] == pytest.approx(moment("2026-03-13 03:01"), abs=0.01)
    assert targets.find("24h", [track])[1] == moment("2026-03-12 17:58:20")
    assert targets.find("turn 2", [track])[1] == moment("2026-03-12 17:58:20")


@pytest.mark.parametrize(
    ("text", "start", "message"),
    [
        ("09:00", START, "runs from 2026-03-10 17:00 to 17:02"),
        ("9", START, "has turns 0 to 2"),
        ("25:00", START, "not a time or a turn"),
        ("", START, "not a time or a turn"),
        ("17:00", None, "has no times"),
    ],
)
def test_what_the_recording_does_not_hold_is_refused_with_what_it_does(text, start, message):
    with pytest.raises(Refusal, match=message):
        targets.find(text, [track_of(events_of("...", start=start))])


def test_the_live_view_lends_its_times_and_the_files_their_readings_and_older_events():
    read, timed = events_of("..=..", start=None), events_of("..=...")
    listed = (timed[1], timed[3], timed[4], timed[5])
    live = replace(track_of([]).at(0).view, events=listed, events_before=1)
    assert as_seen(read, live) == [read[0], timed[1], read[2], *timed[3:]]


def test_the_log_is_shown_around_the_moment_even_after_a_rotation_and_never_from_another_time(tmp_path):
    log, text = tmp_path / "out.log", "".join(f"entry number{n}\n" for n in range(1, 2001))
    events = [Event(Kind.OK, "", evidence=(Evidence(str(log), f"entry number{n}", n),)) for n in (900, 1500)]
    log.write_text("something else\n" * 2000)
    (gone,) = logs_around(events, 1)
    assert gone.lines == ("entry number900",)
    assert "no longer holds" in gone.problem
    (tmp_path / "out.log.1.gz").write_bytes(gzip.compress(text.encode()))
    (found,) = logs_around(events, 1)
    assert found.lines[found.reached - 1] == "entry number900"
    assert (found.lines[0], found.lines[-1]) == ("entry number400", "entry number1100")


@pytest.mark.parametrize(
    ("text", "lands"),
    [
        ("17:58", "17:57:56"),
        ("17:55", "17:57:56"),
        ("2026-03-10 17:59", "17:57:56"),
        ("18:00", "18:01:00"),
        ("17:58:30", "17:58:31"),
    ],
)
def test_a_minute_finds_a_reset_within_two_minutes_and_a_second_is_exact(text, lands):
    track = track_of(events_of("...0.....", gap_s=60, start=moment("2026-03-10 17:54:56")))
    assert targets.find(text, [track])[1] == pytest.approx(moment(f"2026-03-10 {lands}"), abs=0.01)
