"""Good calls that are only counted must leave the state that they would have left one by one."""

import random

import pytest

from collectors.health.state import AgentState
from collectors.health.tracker import Health
from collectors.model.events import Event, Kind, Proof
from collectors.model.makeup import Item, Makeup
from collectors.model.spec import AgentSpec
from tests.support.night import START

ODDITIES = (
    *({"kind": kind} for kind in Kind),
    {"kind": Kind.CONTEXT_OVERFLOW, "prompt_tokens": 900_000},
    {"kind": Kind.COMPACTION, "tokens_after": 900_000},
    {"session": "other"},
    {"subagent": True},
    {"is_summary": True},
    {"model": "other"},
    {"window": 10_000},
    {"proof": Proof.GUESSED},
    {"prompt_tokens": None},
    {"output_tokens": None},
    {"awaits_tool": True},
    {"tool_digest": "same"},
    {"answered_digest": "same", "awaits_tool": True},
    {"reply_digest": "same"},
    {"setup": "same"},
    {"last_error": "TypeError"},
    {"size_is_inferred": True},
    {"added": (Item("reply", 90),)},
    {"makeup": Makeup(system=900)},
    {"kind": Kind.CONTEXT_OVERFLOW, "prompt_tokens": 182_000},
)


def night(rng):
    """Ordinary stretches and odd ones by turns. It is short, so that no later stretch hides a fault."""
    oddities, prompt, usual = rng.sample(ODDITIES, 2), 9_000, rng.choice(({}, rng.choice(ODDITIES)))
    for stretch in range(rng.choice((3, 3, 5))):
        odd = rng.choice(oddities) if stretch % 2 else {}
        for at in range(rng.randint(1, 6)):
            prompt = prompt // 2 if rng.random() < 0.05 else prompt + rng.randint(0, 30)
            facts = {"kind": Kind.OK, "prompt_tokens": prompt, "output_tokens": 9} | usual | odd
            yield Event(reason="", time=START + 90 * (6 * stretch + at), **facts)


def test_a_night_at_once_is_the_same_as_event_by_event():
    for seed in range(4000):
        rng = random.Random(seed)
        events, spec = list(night(rng)), AgentSpec("sol", tokens_per_hour=rng.choice((None, None, 90_000)))
        at_once, by_one = AgentState(spec), AgentState(spec)
        at_once.extend(events)
        for event in events:
            by_one.extend([event])
        assert at_once.health == by_one.health, seed
        assert at_once.chart == by_one.chart, seed
        assert at_once.resets.handovers() == by_one.resets.handovers(), seed


@pytest.mark.parametrize("session", [None, "main"])
def test_a_long_run_of_good_calls_is_counted_and_not_judged_one_by_one(monkeypatch, session):
    applied, apply = [], Health.apply
    monkeypatch.setattr(Health, "apply", lambda health, event: applied.append(event) or apply(health, event))
    state = AgentState()
    state.extend(
        [Event(Kind.OK, "", session=session, prompt_tokens=900 + at, output_tokens=9) for at in range(50)]
    )
    assert state.health.counts == {Kind.OK: 50}
    assert [event.prompt_tokens for event in applied] == [900, 949]
    assert len(state.chart) == 50
