"""With TURNWATCH_HOME inside an agent's folder, what turnwatch keeps there is not taken for the agent's."""

import pytest

from collectors.discovery.paths import agents_in
from collectors.discovery.under_pm2 import find_journal
from collectors.model.spec import AgentSpec
from collectors.sources.pm2.home import Pm2Home
from tests.support.command import turnwatch, watcher
from tests.support.night import Night, add_rows
from tests.support.waiting import wait_for
from tests.turnwatch.sol import wedge

CONFIG = """
[agents.sol]
logs = "sol-*.log"

[agents.sol.breaker]
reset = [{ archive = "turns.db" }, { archive = "earlier.log" }]
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It has been watched and reset, and the reset has archived a journal and a log."""
    folder, night = tmp_path / "sol", Night(["ok", "ok", "premature_end"])
    night.write(folder)
    add_rows(folder / "turns.db", night.rows)
    (folder / "earlier.log").write_bytes(b"".join(night.out))
    (folder / "sol.toml").write_text(CONFIG)
    monkeypatch.setenv("TURNWATCH_HOME", str(folder / "kept"))
    with watcher("--config", folder / "sol.toml") as watching:
        wedge(folder)
        wait_for(lambda: "context_overflow" in watching.kinds)
    turnwatch("reset", "sol", "--yes", "--config", folder / "sol.toml")
    monkeypatch.delenv("TURNWATCH_HOME")
    for name in ("history.db", "actions.jsonl", "turns.db", "earlier.log"):
        assert len(list((folder / "kept").rglob(name))) == 1
    return folder


def assert_only_its_logs_are_found(folder):
    (agent,) = agents_in([folder])
    assert ({log.name for log in agent.logs}, agent.journal) == ({"sol-out.log", "sol-error.log"}, None)
    # From the agent's folder, an archive's files lie deeper than the search goes.
    for place in (folder / "kept", *folder.glob("kept/agents/*")):
        assert not agents_in([place])


def test_the_history_the_actions_and_the_archives_are_not_the_agents(folder):
    assert_only_its_logs_are_found(folder)


def test_nor_is_a_history_that_is_being_written(folder, monkeypatch):
    monkeypatch.setenv("TURNWATCH_HOME", str(folder / "kept"))
    with watcher("--config", folder / "sol.toml"):
        wait_for((folder / "kept/history.db-wal").exists)
        assert_only_its_logs_are_found(folder)


def test_none_of_them_is_the_journal_of_an_app_under_pm2(folder, home):
    app = AgentSpec("sol", pm2="sol", workspace=folder)
    assert find_journal(app, Pm2Home(home / ".pm2")) is None


def test_an_agents_own_files_of_the_same_names_are_read(tmp_path):
    night = Night(["ok", "ok"])
    (tmp_path / "archive/old").mkdir(parents=True)
    (tmp_path / "archive/old/sol-out.log").write_bytes(b"".join(night.out))
    (tmp_path / "actions.jsonl").write_text('{"finish_reason": "stop", "prompt_tokens": 900}\n')
    add_rows(tmp_path / "history.db", night.rows)
    read = {path.name for agent in agents_in([tmp_path]) for path in (*agent.logs, agent.journal) if path}
    assert read == {"sol-out.log", "actions.jsonl", "history.db"}
