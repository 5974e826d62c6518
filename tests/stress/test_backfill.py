"""The present comes first, and the past is filled in behind it."""

import gzip
import os
import time
from math import inf
from random import Random

import pytest

from collectors.model.spec import AgentSpec
from tests.stress.running import call, configured, following, overflow
from tests.support.night import add_rows, append, incidents, read_spec
from tests.support.waiting import wait_for
from tests.support.webhook_server import WebhookServer
from tests.turnwatch.test_same_story import story
from turnwatch.live import backfill as backfill

PAST = 1500
CONFIG = '[agents.sol]\nlogs = ["sol-out.log", "sol-error.log"]\n'


@pytest.fixture
def out(tmp_path):
    """Over 4 MB, with an overflow in the error log after every hundredth call."""
    moments = {turn: time.time() - (PAST - turn) * 20 - 30 for turn in range(PAST)}
    append(tmp_path / "sol-out.log", "".join(call(turn, at, chatter=15) for turn, at in moments.items()))
    append(tmp_path / "sol-error.log", "".join(overflow(n, moments[n] - 9) for n in range(0, PAST, 100)))
    return tmp_path / "sol-out.log"


@pytest.fixture
def let_it_fill(monkeypatch):
    """The past is not read until this is called."""
    monkeypatch.setattr(backfill, "FIRST_PAINT_S", inf)
    return lambda: monkeypatch.setattr(backfill, "FIRST_PAINT_S", 0)


def filled(live):
    wait_for(lambda: live.view.reading is None)
    return live.view


def test_the_verdict_and_the_gauge_are_right_before_the_past_is_read(out, let_it_fill):
    with following(configured(CONFIG)) as live:
        assert live.view.reading == 0
        assert (live.view.verdict.status, live.view.context.tokens) == ("healthy", 9000 + PAST - 1)
        assert incidents(live.view) == []
        assert {one.line for one in live.view.events[-1].evidence} == {None}
        let_it_fill()
        assert filled(live).counts == {"ok": PAST, "context_overflow": 15}
        assert live.news == []


@pytest.mark.parametrize("copy", ["sol-out.log.1", "sol-out.log.1.gz"])
def test_a_log_that_has_just_been_rotated_is_judged_by_its_copy(out, copy):
    older = out.read_bytes()
    out.with_name("sol-out.log.2").write_bytes(older)
    newer = "".join(call(turn) for turn in range(PAST, PAST + 20)).encode()
    out.with_name(copy).write_bytes(gzip.compress(newer) if copy.endswith("gz") else newer)
    out.write_bytes(b"")
    with following(configured(CONFIG)) as live:
        assert live.snapshots[0].agents[0].view.context.tokens == 9000 + PAST + 19
        assert filled(live).counts["ok"] == PAST + 20


@pytest.mark.parametrize("seed", range(3))
def test_each_event_around_the_change_over_is_news_once(out, let_it_fill, seed):
    random, journal = Random(seed), out.with_name("journal.db")
    add_rows(journal, [])
    with following(configured(CONFIG + 'journal = "journal.db"\n')) as live:
        let_it_fill()
        turn, after = PAST, 0
        while after < 20:
            if random.random() < 0.2:
                add_rows(journal, [(turn, time.time(), "stop", 9000 + turn, None, None, "Done.", None)])
            append(out, call(turn))
            if random.random() < 0.03:
                out.rename(out.with_name(f"sol-out__2026-03-10_17-00-{turn}.log"))
                out.touch()
            turn, after = turn + 1, after + (live.view.reading is None)
            time.sleep(random.choice((0.001, 0.02, 0.1, 0.3)))
        wait_for(lambda: live.turns[-1:] == [turn - 1] and live.view.events[-1].turn == turn - 1)
        assert live.turns == list(range(PAST, turn))
        assert live.view.counts == {"ok": turn, "context_overflow": 15}


def test_the_breaker_and_the_alerts_work_meanwhile_and_repeat_nothing_afterwards(out, let_it_fill):
    out.with_name("session.json").write_text("{}")
    breaker = '[agents.sol.breaker]\nmode = "armed"\nreset = [{ archive = "session.json" }]\n'
    with WebhookServer() as hook:
        with following(configured(f'{CONFIG}{breaker}[[alerts]]\nwebhook = "{hook.url}"\n')) as live:
            for attempt in range(3):
                append(out.with_name("sol-error.log"), overflow(PAST + attempt))
            wait_for(lambda: "context_reset" in live.view.counts and hook.requests)
            assert not out.with_name("session.json").exists()
            assert live.view.reading is not None
            let_it_fill()
            assert incidents(filled(live)) == ["death_loop"]
            append(out, call(PAST + 3))
            wait_for(
                lambda: PAST + 3 in live.turns and any(b"Reset helped" in one.body for one in hook.requests)
            )
        titles = [request.json["title"] for request in hook.requests]
    assert titles == ["Death loop: resetting", "Reset helped"]
    assert [event.kind for event in live.news] == ["context_overflow"] * 3 + ["context_reset", "ok"]


def test_the_whole_story_is_the_one_that_a_single_reading_gives(out):
    with following(configured(CONFIG)) as live:
        spec = AgentSpec("sol", logs=(out, out.with_name("sol-error.log")))
        assert story(filled(live)) == story(read_spec(spec))


def test_a_long_journal_is_judged_by_its_last_rows(tmp_path, let_it_fill):
    rows = [(n, time.time() - 9000 + n, "stop", 9000 + n, 9, 0, "word " * 1600, None) for n in range(PAST)]
    add_rows(tmp_path / "journal.db", rows)
    with following(configured('[agents.sol]\njournal = "journal.db"\n')) as live:
        assert (live.view.context.tokens, live.view.reading) == (9000 + PAST - 1, 0)
        let_it_fill()
        assert filled(live).counts == {"ok": PAST}


def test_the_next_start_shows_the_end_of_a_long_history_first(out, let_it_fill, monkeypatch):
    monkeypatch.setattr(backfill, "LONG_HISTORY_EVENTS", 500)
    monkeypatch.setattr(backfill, "LISTED_EVENTS", 100)
    config = configured(CONFIG)
    with following(config) as live:
        let_it_fill()
        filled(live)
    os.truncate(out, 0)
    monkeypatch.setattr(backfill, "FIRST_PAINT_S", inf)
    with following(config) as live:
        assert live.view.context.tokens == 9000 + PAST - 1
        assert live.view.counts["ok"] < 500
        append(out, call(PAST))
        wait_for(lambda: live.news)
        let_it_fill()
        assert filled(live).counts["ok"] == PAST + 1
    assert live.turns == [PAST]
