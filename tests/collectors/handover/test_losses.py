import sqlite3
from contextlib import closing
from pathlib import Path

from breaker.settings import ArchiveStep
from collectors.handover.losses import LossWatch, Size, losses_between, sizes_of
from collectors.model.events import Event, Kind
from tests.breaker.bench import Bench, python
from tests.collectors.turns.journals import call, database

NOTES = Path("/agent/STATE.md")


def watched(amounts, reset_at, **facts):
    """One amount a second; None where the file is gone."""
    watch, found = LossWatch(), []
    for now, amount in enumerate(amounts):
        news = [Event(Kind.CONTEXT_RESET, "", now, **facts)] if now in reset_at else []
        found += watch.observe({} if amount is None else {NOTES: Size(amount)}, news, now)
    return [(loss.before.amount, loss.after and loss.after.amount) for loss in found]


def test_a_loss_on_either_side_of_the_news_is_told_once():
    assert watched([900] * 3 + [10] * 20, {5, 12}) == [(900, 10)]
    assert watched([900] * 30 + [None] * 20, {5}) == [(900, None)]


def test_rewrites_edits_and_later_changes_are_no_loss():
    assert watched([900, 900, 0, None, 890] + [880] * 9, {1}) == []
    assert watched([900] * 99 + [10] * 9, {1}) == []
    assert watched([900] * 3 + [10] * 99, {60}) == []
    assert watched([900] * 3 + [10] * 9, {4}, by_turnwatch=True) == []


def test_a_database_is_measured_in_rows(tmp_path):
    spec = database(tmp_path / "j.db", turns=[call(n, n) for n in range(40)])
    before = sizes_of(spec)
    with closing(sqlite3.connect(spec.journal)) as db, db:
        db.execute("DELETE FROM turns")
    (loss,) = losses_between(before, sizes_of(spec), None)
    assert (loss.before, loss.after) == (Size(40, "rows"), Size(0, "rows"))


def test_our_own_reset_flags_notes_that_a_step_emptied(tmp_path):
    bench = Bench(tmp_path, lambda bench: [python("open('STATE.md', 'w')", bench.work)])
    outcome = bench.reset()
    (loss,) = bench.circuit.losses()
    assert "STATE.md shrank across the reset" in loss.text
    assert (loss.ok, outcome.ok, loss.text in outcome.summary) == (False, True, True)


def test_a_configured_archive_is_said_to_be_so(tmp_path):
    bench = Bench(tmp_path, lambda bench: [ArchiveStep(bench.notes)])
    bench.reset()
    (loss,) = bench.circuit.losses()
    assert loss.ok
    assert "vanished" in loss.text
    assert "The configured archive step did that" in loss.text


def test_two_processes_record_one_loss(tmp_path):
    bench = Bench(tmp_path)
    bench.reset()
    bench.circuit.record("STATE.md shrank at 17:58: from 900 bytes", False)
    bench.another().record("STATE.md shrank at 17:58: from 905 bytes", False)
    watcher = bench.another(read_only=True)
    watcher.record("j.db vanished at 17:58: it held 4 rows", False)
    assert len(bench.circuit.losses()) == 1
    assert "j.db" in watcher.view().actions[-1].text
