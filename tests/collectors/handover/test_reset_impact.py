import os
import shutil
import subprocess

import pytest

from collectors.handover.git import trees_in
from collectors.handover.reset_impact import reset_impact_of
from collectors.handover.words import stakes_lines
from collectors.model.spec import AgentSpec
from tests.breaker.bench import Bench

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *words):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.invalid")
    subprocess.run(("git", *identity, *words), cwd=folder, check=True, capture_output=True)


def repository(folder):
    folder.mkdir(parents=True)
    git(folder, "init")
    (folder / "a.txt").write_text("one")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "first")
    return folder


def counts(workspace):
    return {tree.path.name: tree.uncommitted for tree in trees_in(workspace, 60)}


@needs_git
def test_uncommitted_files_are_counted_in_every_tree(tmp_path):
    top = repository(tmp_path / "top")
    repository(top / "projects" / "clean")
    git(top, "init", "new")
    git(top, "worktree", "add", "side")
    (top / ".git/info/exclude").write_text("*.tmp\n")
    for name in ("a.txt", "b.txt", "c.tmp", "new/d.txt", "side/a.txt"):
        (top / name).write_text("changed")
    assert counts(top) == {"top": 2, "clean": 0, "new": 1, "side": 1}
    assert counts(top / "projects") == {"projects": 0, "clean": 0}


@needs_git
def test_git_runs_nothing_of_the_repository_and_writes_nothing(tmp_path):
    top, marks = repository(tmp_path / "top"), tmp_path / "marks"
    inner = repository(top / "inner")
    git(top, "add", "inner")
    git(top, "commit", "-m", "a submodule")
    for folder in (top, inner):
        hook = folder / ".git/hooks/post-index-change"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(f"#!/bin/sh\necho hook >> {marks}\n")
        hook.chmod(0o755)
        (folder / ".gitattributes").write_text("*.txt filter=mine diff=mine\n")
        for key in ("core.fsmonitor", "filter.mine.clean", "diff.mine.textconv", "core.pager"):
            git(folder, "config", key, f"echo {key} >> {marks}; cat #")
        os.utime(folder / "a.txt", (1, 1))  # so that git has to read it

    def files():
        return {path: path.stat().st_mtime_ns for path in top.rglob("*")}

    before = files()
    assert counts(top) == {"top": 1, "inner": 1}
    assert not marks.exists()
    assert files() == before
    subprocess.run(("git", "status"), cwd=top, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert {"hook", "core.fsmonitor", "filter.mine.clean"} <= set(marks.read_text().split())


def test_a_git_that_is_missing_or_hangs_is_unknown(tmp_path, monkeypatch):
    sleep = shutil.which("sleep")
    (tmp_path / ".git").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path))
    said = stakes_lines(reset_impact_of(AgentSpec("sol", workspace=tmp_path), 0))
    assert said[0] == f"Git: unknown in {tmp_path}; git is not installed."
    (tmp_path / "git").write_text(f"#!/bin/sh\nexec {sleep} 600\n")
    (tmp_path / "git").chmod(0o755)
    assert trees_in(tmp_path, 0.2)[0].trouble == "git took too long"


def test_the_plan_says_when_the_notes_were_saved(tmp_path):
    bench = Bench(tmp_path)
    bench.notes.write_text("notes")
    os.utime(bench.notes, (bench.now - 720,) * 2)
    assert "Notes: saved 12 min ago" in " ".join(bench.circuit.plan_reset().reset_impact)


def test_a_look_that_fails_stops_no_reset(tmp_path):
    bench = Bench(tmp_path, spec={"notes": (tmp_path / "no\0file",)})
    assert bench.circuit.plan_reset().reset_impact[0].startswith("Unknown")
    assert bench.reset().ok


def test_the_other_processes_are_named(pm2, home, tmp_path):
    (tmp_path / "idle.js").write_text("setInterval(() => {}, 1000)")
    for name in ("sol", "bridge"):
        pm2.run("start", str(tmp_path / "idle.js"), "--name", name)
    reset_impact = reset_impact_of(AgentSpec("sol", pm2="sol", pm2_home=home / ".pm2"), 0)
    assert "Other PM2 processes: bridge (online)." in stakes_lines(reset_impact)
