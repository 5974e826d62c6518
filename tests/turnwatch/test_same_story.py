"""Live, replay and report tell the same state, however the writes were split and whatever was restarted."""

import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.settings import BreakerSettings
from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from tests.support.night import STYLES, Night, kinds, nights, read_spec, write_in_pieces
from turnwatch.config.model import AgentConfig
from turnwatch.history.history import History
from turnwatch.history.recorder import Recorder
from turnwatch.replay.track import Track

styles = st.sampled_from(STYLES)
stamps = st.sampled_from(["%Y-%m-%dT%H:%M:%S: ", "%Y-%m-%d %H:%M:%S.000 +00:00: "])


def spec_in(folder):
    return AgentSpec(
        "sol", logs=(folder / "sol-out.log", folder / "sol-error.log"), journal=folder / "journal.db"
    )


def story(view):
    events = [
        (one.kind, one.time, one.turn, one.reason, sorted(e.where for e in one.evidence))
        for one in view.events
    ]
    return (
        events,
        [(one.kind, one.start, one.end, one.summary) for one in view.incidents if one.kind != "stall"],
        view.context,
    )


def replayed(spec):
    events = []
    with closing(Monitor(spec, None, events.extend)) as monitor:
        while monitor.catch_up(to_end=True):
            pass
        events += monitor.recent_events()
        track = Track(AgentConfig(spec, BreakerSettings()), events, monitor.view(time.time()), lambda _: None)
    return track.at(track.place_of(1.0)).view


def go_live(monitor):
    while monitor.catch_up():
        pass
    monitor.go_live(time.time())
    return monitor


@settings(max_examples=30)
@given(nights, styles, stamps, st.integers())
def test_live_reading_ends_where_one_reading_does(steps, style, stamp, seed):
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(go_live(Monitor(spec_in(Path(scratch))))) as monitor,
    ):
        for _ in write_in_pieces(Night(steps, style, stamp), Path(scratch), Random(seed)):
            monitor.poll(time.time())
        at_once = read_spec(monitor.spec)
        assert kinds(at_once) == steps
        assert story(monitor.view(time.time())) == story(at_once)
        assert story(replayed(monitor.spec)) == story(at_once)


@settings(max_examples=30)
@given(nights, styles, st.integers())
def test_a_restart_or_a_kill_at_any_moment_loses_and_doubles_nothing(steps, style, seed):
    random, night = Random(seed), Night(steps, style)
    with tempfile.TemporaryDirectory() as scratch:
        folder, warnings = Path(scratch), []
        history = History(folder / "state", warnings.append)

        def start():
            recorder = Recorder(history, "sol", partial(Monitor, spec_in(folder), None))
            return recorder, go_live(recorder.open())

        recorder, monitor = start()
        for now, _ in enumerate(write_in_pieces(night, folder, random)):
            recorder.tick(monitor, (), now * 0.7, changed=monitor.poll(time.time()))
            if random.random() < 0.2:
                recorder.close(now) if random.random() < 0.5 else recorder._let_go()
                monitor.close()
                recorder, monitor = start()
        recorder.close(0)
        monitor.close()
        history.close()
        assert story(monitor.view(time.time())) == story(read_spec(monitor.spec))
        assert warnings == []
