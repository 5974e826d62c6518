"""Two processes hear random events, with restarts, commands and any kind of stamp."""

import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from breaker.views import Command
from collectors.model.events import PRODUCTIVE, STUCK_THINKING, Kind
from tests.breaker.bench import Bench, contents, event, view_of

KINDS = st.sampled_from([Kind.CONTEXT_OVERFLOW] * 20 + [Kind.REASONING_ONLY] * 5 + list(Kind))
CALLS = st.tuples(KINDS, st.sampled_from([None] * 6 + ["b"]), st.sampled_from([False] * 9 + [True]))
MOVES = st.tuples(
    st.lists(CALLS, max_size=4),
    st.sampled_from([0.25, 1, 1, 2, 3, 75, 900]),
    st.sampled_from([None] * 12 + ["restart", "restart", Command.DISARM, Command.ARM, Command.RESUME]),
)
STAMPS = st.sampled_from(
    [lambda now: now, int, lambda now: None, lambda now: now - 7200, lambda now: now / 2]
)


def longest_streak(events):
    streaks = {}
    for one in events:
        if one.subagent:
            continue
        if one.kind in PRODUCTIVE or one.kind is Kind.CONTEXT_RESET:
            streaks = {key: count for key, count in streaks.items() if key[0] != one.session}
        elif one.kind in STUCK_THINKING or one.kind is Kind.CONTEXT_OVERFLOW:
            key = (one.session, one.kind in STUCK_THINKING)
            streaks[key] = streaks.get(key, 0) + 1
    return max(streaks.values(), default=0)


@settings(max_examples=40)
@given(st.lists(MOVES, min_size=15, max_size=40), STAMPS, st.integers(1, 3), st.sampled_from([0, 60]))
def test_never_over_budget_never_twice_for_one_streak_and_nothing_is_lost(moves, stamp, budget, cooldown_s):
    with tempfile.TemporaryDirectory() as root:
        bench = Bench(Path(root), max_resets_per_hour=budget, cooldown_s=cooldown_s, note=None)
        circuits, past, since_reset, trips = [bench.circuit, bench.another()], [], [], []
        sessions = ["old session"]
        for calls, seconds, extra in moves:
            if extra == "restart":
                circuits[0] = bench.another()
                circuits[0].catch_up(past)
            elif extra:
                bench.another().command(extra)
            batch = [event(kind, stamp(bench.now), session=name, subagent=sub) for kind, name, sub in calls]
            past += batch
            since_reset += batch
            for circuit in circuits:
                circuit.observe(batch, view_of())
                if not bench.session.exists():
                    assert longest_streak(since_reset) >= 3
                    assert not trips or bench.now - trips[-1] >= cooldown_s
                    trips.append(bench.now)
                    assert sum(bench.now - trip < 3600 for trip in trips) <= budget
                    since_reset = []
                    sessions.append(f"session {len(trips)}")
                    bench.session.write_text(sessions[-1])
            circuits.reverse()
            bench.now += seconds
        assert bench.resets == len(trips)
        for text in reversed(sessions[:-1]):
            bench.undo()
            assert bench.session.read_text() == text
        assert {text.encode() for text in sessions} <= contents(Path(root))
