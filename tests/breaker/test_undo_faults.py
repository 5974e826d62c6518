"""An undo after a kill, and one that cannot be completed."""

import itertools
import shutil

import pytest

from breaker.settings import ArchiveStep
from breaker.views import Phase
from tests.breaker.bench import Bench, contents
from tests.breaker.test_kills import busy_agent, files_of
from tests.support.disk import fill


@pytest.mark.slow
def test_an_undo_straight_after_a_kill_across_file_systems_restores_all(tmp_path, other_disk, killed):
    was_hidden = False
    for fuse in itertools.count(1):
        bench = busy_agent(tmp_path / str(fuse), other_disk / str(fuse))
        before = files_of(bench)
        if not killed(bench, "reset", fuse):
            break
        if bench.circuit.view().phase is Phase.OPEN:
            was_hidden |= any(bench.work.glob(".turnwatch-*.leaving"))
            assert bench.circuit.plan_undo().steps
            bench.undo()
        assert files_of(bench) == before, fuse
    assert was_hidden


def test_an_earlier_reset_is_not_undone_in_place_of_a_half_done_one_that_took_nothing(tmp_path, killed):
    bench = Bench(tmp_path, note=None)
    bench.reset()
    bench.session.write_text("new session")
    assert killed(bench, "reset", 2)
    assert "Nothing of it is left to restore" in bench.undo().summary
    assert bench.session.read_text() == "new session"


def test_the_working_session_stays_when_the_agents_disk_is_full(tmp_path, small_disk):
    bench = Bench(small_disk, note=None)
    bench.state = tmp_path / "state"
    bench.circuit = bench.another()
    bench.session.write_text("old " * 50_000)
    assert bench.reset().ok
    bench.session.write_text("working")
    filler = fill(small_disk)
    assert "no space left" in bench.undo().summary
    assert contents(bench.work) == {b"working"}
    filler.unlink()
    assert bench.undo().ok
    assert bench.session.read_text() == "old " * 50_000


def test_the_working_session_stays_when_the_archives_disk_is_full(tmp_path, small_disk):
    bench = Bench(tmp_path, note=None)
    bench.state = small_disk / "state"
    bench.circuit = bench.another()
    assert bench.reset().ok
    bench.session.write_text("working " * 50_000)
    fill(small_disk, leaving=50_000)
    assert "no space left" in bench.undo().summary
    assert contents(bench.work) == {b"working " * 50_000}


def test_an_undo_that_fails_half_way_puts_the_working_files_back(tmp_path):
    bench = Bench(tmp_path, lambda bench: [ArchiveStep(bench.work / "a/*"), ArchiveStep(bench.session)])
    (bench.work / "a").mkdir()
    (bench.work / "a/index").write_text("old index")
    assert bench.reset().ok
    bench.session.write_text("working")
    shutil.rmtree(bench.work / "a")
    (bench.work / "a").write_text("a file where the folder was")
    assert not bench.undo().ok
    assert bench.session.read_text() == "working"
    (bench.work / "a").unlink()
    assert bench.undo().ok
    assert {b"old session", b"old index"} <= contents(bench.work)
