import subprocess

from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from breaker.settings import Mode
from breaker.views import AgentSnapshot, BreakerView, Phase, Snapshot
from collectors.model.events import Kind
from collectors.model.views import AgentView, SourceState, SourceView, Status, Verdict
from tests.support.night import START, Night, read
from tests.turnwatch.metrics.scraping import events, needs_prometheus, samples
from turnwatch.metrics.exposition import MAX_LABEL_CHARS, Exposition
from turnwatch.metrics.families import MAX_SOURCES

BLANK = AgentView("sol", Verdict(Status.UNKNOWN, "", ""))
ODD_NAMES = [
    'a"} 1\nup{x="',
    "back\\",
    "\x1b[2Jred",
    "red",
    "\udcff",
    "\udcfe",
    "a" + "x" * 900,
    "b" + "x" * 900,
]


def snapshot(*views, **breaker):
    return Snapshot(START, tuple(AgentSnapshot(view, BreakerView(**breaker)) for view in views))


def served(*views, **breaker):
    return samples(Exposition().text(snapshot(*views, **breaker)))


def test_the_values_are_those_of_the_dashboard_and_hold_no_log_text(tmp_path):
    view = read(Night(["ok", "ok", *["context_overflow"] * 3]).write(tmp_path / "sol"))
    found = served(view, phase=Phase.LOCKED, mode=Mode.ARMED, resets_this_hour=3)
    expected = {
        events("ok"): 2,
        events("context_overflow"): 3,
        events("rate_limited"): 0,
        'turnwatch_incidents_open{agent="sol",kind="death_loop"}': 1,
        'turnwatch_status{agent="sol",status="critical"}': 1,
        'turnwatch_streak{agent="sol",of="overflow"}': 3,
        'turnwatch_context_tokens{agent="sol"}': 9002,
        'turnwatch_context_occupancy_ratio{agent="sol"}': 9002 / 200_000,
        'turnwatch_last_ok_timestamp_seconds{agent="sol"}': START + 90,
        'turnwatch_breaker_state{agent="sol",state="locked"}': 1,
        'turnwatch_breaker_state{agent="sol",state="closed"}': 0,
        'turnwatch_breaker_resets_left{agent="sol"}': 0,
    }
    assert {series: found.get(series) for series in expected} == expected
    assert "too long" not in "".join(found)


def test_what_is_unknown_is_left_out():
    names = {series.partition("{")[0].removeprefix("turnwatch_") for series in served(BLANK)}
    of_the_breaker = {"breaker_state", "breaker_armed", "breaker_resets_left"}
    assert names == {"agents", "snapshot_timestamp_seconds", "reading", "status", *of_the_breaker}
    found = served(structs.replace(BLANK, counts={Kind.OK: 1}, hidden=frozenset({Kind.PREMATURE_END})))
    assert events("rate_limited") in found
    assert events("premature_end") not in found


def test_a_breaker_that_cannot_act_is_not_armed():
    cases = ({}, {"hindrance": "read-only"}, {"paused_until": START + 60})
    armed = [served(BLANK, mode=Mode.ARMED, **case)['turnwatch_breaker_armed{agent="sol"}'] for case in cases]
    assert armed == [1, 0, 0]


def test_an_agent_that_is_half_read_shows_only_that():
    half = structs.replace(BLANK, counts={Kind.OK: 500}, reading=0.4)
    found = served(half, structs.replace(half, name="wren", reading=None))
    assert [series for series in found if '"sol"' in series] == ['turnwatch_reading{agent="sol"}']
    assert found[events("ok", "wren")] == 500


@given(st.lists(st.integers(0, 9), min_size=1))
def test_a_counter_never_falls_when_events_are_revised(counts):
    exposition = Exposition()
    for scrapes, count in enumerate(counts, 1):
        view = structs.replace(BLANK, counts={Kind.OK: 1} | ({Kind.UNKNOWN: count} if count else {}))
        assert samples(exposition.text(snapshot(view)))[events("unknown")] == max(counts[:scrapes])


def test_sources_are_bounded_and_the_troubled_come_first():
    fine = [SourceView(f"/{number}.log", "log", SourceState.OK) for number in range(100)]
    lost = SourceView("/lost.log", "log", SourceState.NOT_UNDERSTOOD, "what the log said")
    found = [one for one in served(structs.replace(BLANK, sources=(*fine, lost))) if "source" in one]
    assert len(found) == MAX_SOURCES
    assert found[0].endswith('{agent="sol",path="/lost.log",role="log",state="not_understood"}')


def test_odd_names_stay_short_and_apart():
    found = served(*(structs.replace(BLANK, name=name) for name in ODD_NAMES))
    assert sum(series.startswith("turnwatch_reading") for series in found) == len(ODD_NAMES)
    assert all(series.isprintable() and len(series) < MAX_LABEL_CHARS + 100 for series in found)


@needs_prometheus
def test_promtool_accepts_the_text_whatever_the_names(tmp_path):
    view = read(Night(["ok", "context_overflow"]).write(tmp_path / "sol"))
    text = Exposition().text(snapshot(*(structs.replace(view, name=name) for name in ODD_NAMES)))
    done = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
