"""The screen waits a moment for the agents to be found, but no longer."""

import threading
from queue import SimpleQueue

from tests.support.night import Night
from turnwatch.config.model import Config
from turnwatch.live.backend import LiveBackend
from turnwatch.live.engine import Engine, Options
from turnwatch.registry import AgentRegistry


def test_a_search_that_hangs_does_not_hold_up_the_screen(tmp_path, monkeypatch):
    Night(["ok"]).write(tmp_path / "sol")
    registry, may_go_on, snapshots = (
        AgentRegistry([tmp_path / "sol"], Config()),
        threading.Event(),
        SimpleQueue(),
    )
    agents = registry.agents
    monkeypatch.setattr(registry, "agents", lambda: may_go_on.wait() and agents())
    engine = Engine(registry, Options(tmp_path / "state"))
    backend = LiveBackend(engine)
    try:
        backend.open()
        assert not engine.watched
        backend.start(snapshots.put)
        may_go_on.set()
        assert [agent.view.name for agent in snapshots.get(timeout=60).agents] == ["sol"]
    finally:
        may_go_on.set()
        backend.stop()
