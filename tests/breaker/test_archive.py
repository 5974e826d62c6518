import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from breaker.settings import ArchiveStep
from breaker.views import Refusal
from tests.breaker.bench import Bench, contents


def archiving(tmp_path, *names):
    return Bench(tmp_path, lambda bench: [ArchiveStep(bench.work / name) for name in names], note=None)


def test_undo_restores_the_session_and_archives_what_took_its_place(tmp_path):
    bench = archiving(tmp_path, "session.json")
    assert bench.reset().ok
    assert not bench.session.exists()
    bench.session.write_text("new session")
    assert bench.circuit.view().can_undo
    assert "archived first" in " ".join(bench.circuit.plan_undo().warnings)
    assert bench.undo().ok
    assert bench.session.read_text() == "old session"
    assert b"new session" in contents(bench.state)
    assert not bench.circuit.view().can_undo
    with pytest.raises(Refusal, match="nothing to undo"):
        bench.undo()


def test_undos_walk_back_through_the_resets(tmp_path):
    bench = archiving(tmp_path, "session.json")
    for text in ("second", "third"):
        bench.reset()
        bench.session.write_text(text)
    for text in ("second", "old session"):
        bench.undo()
        assert bench.session.read_text() == text


def test_a_glob_takes_files_of_one_name_from_several_folders(tmp_path):
    bench = archiving(tmp_path / "a[1]", "s/**/*.jsonl")
    for name in ("s/x/a.jsonl", "s/y/a.jsonl", "s/y/keep.md"):
        (bench.work / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.work / name).write_text(name)
    bench.reset()
    assert contents(bench.work / "s") == {b"s/y/keep.md"}
    shutil.rmtree(bench.work / "s/x")
    bench.undo()
    assert all((bench.work / name).read_text() == name for name in ("s/x/a.jsonl", "s/y/a.jsonl"))


def test_links_are_moved_and_never_followed(tmp_path):
    bench = archiving(tmp_path, "link", "s/**/*.json")
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.json").write_text("not the session")
    (bench.work / "s").mkdir()
    for link in ("link", "s/out"):
        (bench.work / link).symlink_to(outside)
    assert bench.reset().ok
    assert (outside / "a.json").exists()
    assert not (bench.work / "link").is_symlink()
    bench.undo()
    assert (bench.work / "link").readlink() == outside


def crashed_database(path, text):
    """Its last commit is only in the write-ahead log."""
    with closing(sqlite3.connect("live.db", isolation_level=None)) as db:
        db.executescript("pragma journal_mode=wal; drop table if exists t; create table t(x)")
        db.execute("insert into t values (?)", [text])
        for ending in ("", "-wal", "-shm"):
            shutil.copy(f"live.db{ending}", f"{path}{ending}")


@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_database_moves_with_its_own_log_and_never_meets_another(tmp_path, checkpointed):
    bench = archiving(tmp_path, "s.db")
    crashed_database(bench.work / "s.db", "old")
    if checkpointed:
        with closing(sqlite3.connect(bench.work / "s.db")) as db:
            db.execute("pragma wal_checkpoint(truncate)")
    bench.reset()
    assert not list(bench.work.glob("s.db*"))
    crashed_database(bench.work / "s.db", "new")
    bench.undo()
    with closing(sqlite3.connect(bench.work / "s.db")) as db:
        assert db.execute("select x from t").fetchall() == [("old",)]


def test_a_folder_crosses_file_systems_and_comes_back_as_it_was(tmp_path, other_disk):
    bench = archiving(tmp_path, "s")
    bench.state = other_disk
    bench.circuit = bench.another()
    folder = bench.work / "s"
    (folder / "deep").mkdir(parents=True)
    odd = folder / "deep" / os.fsdecode(b"caf\xe9")
    odd.write_text("bytes")
    odd.chmod(0o640)
    os.utime(odd, (1000, 1000))
    (folder / "link").symlink_to("nowhere")
    os.mkfifo(folder / "pipe")
    assert bench.reset().ok
    assert [path.name for path in bench.work.iterdir()] == ["session.json"]
    assert bench.undo().ok
    assert (odd.read_text(), odd.stat().st_mode & 0o777, odd.stat().st_mtime) == ("bytes", 0o640, 1000)
    assert (folder / "link").is_symlink()
    assert (folder / "pipe").is_fifo()


def test_a_full_disk_leaves_every_file_where_it_was(tmp_path, other_disk, monkeypatch):
    bench = archiving(tmp_path, "*.json")
    bench.state = other_disk
    bench.circuit = bench.another()
    (bench.work / "z.json").write_text("too big")
    copy = shutil.copyfile

    def copy_until_full(source, target):
        if source.read_text() == "too big":
            raise OSError(28, "No space left on device")
        return copy(source, target)

    monkeypatch.setattr(shutil, "copyfile", copy_until_full)
    assert "z.json: no space left" in bench.reset().summary
    assert sorted(path.name for path in bench.work.iterdir()) == ["session.json", "z.json"]
    assert bench.resets == 0


def test_a_name_that_is_not_utf8_is_archived_and_restored(tmp_path):
    bench = archiving(tmp_path, "*.bin")
    odd = bench.work / os.fsdecode(b"\xff.bin")
    odd.write_text("x")
    assert bench.reset().ok
    assert bench.circuit.plan_undo().steps
    assert bench.undo().ok
    assert odd.exists()


def test_it_does_not_archive_its_own_data_or_a_fifo(tmp_path):
    assert "turnwatch's own data" in archiving(tmp_path, "..").reset().summary
    os.mkfifo(tmp_path / "work/pipe")
    assert "not a file" in archiving(tmp_path, "pipe").reset().summary


@pytest.mark.parametrize(("change", "words"), [({"version": 2}, "newer"), ({"items": 3}, "damaged")])
def test_a_manifest_that_cannot_be_understood_is_refused(tmp_path, change, words):
    bench = archiving(tmp_path, "session.json")
    bench.reset()
    (path,) = bench.state.rglob("manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(Refusal, match=words):
        bench.undo()
