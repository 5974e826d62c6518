"""Run the toy agents in a scratch folder, with an ordinary engine watching their files."""

import heapq
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from collectors.model.events import IncidentKind
from turnwatch.config.load import load_config
from turnwatch.demo.agents import Agent, Lumen, Moth, Sol, Wren
from turnwatch.live.engine import Engine, Options
from turnwatch.registry import AgentRegistry

_PAST_S = 4_200
_CONFIG = """\
[agents.lumen]
logs = "logs/lumen-*.log"
journal = "lumen/journal.db"
workspace = "lumen"

[agents.sol]
logs = "logs/sol-*.log"
context_window = 200_000
notes = "sol/STATE.md"
notes_budget = 20_000
workspace = "sol"

[agents.sol.breaker]
note = "sol/STATE.md"
cooldown = "5s"
reset = [{ archive = "sol/session.json" }]

[agents.wren]
logs = "logs/wren-*.log"
workspace = "wren"

[agents.moth]
logs = "logs/moth-*.log"
workspace = "moth"
breaker = { reset = [{ archive = "moth/history.json" }] }
"""
_HINT = "sol is wedged in a death loop. Press 2 to see it, then r to reset it."


@contextmanager
def staged_demo(*, read_only: bool = False) -> Iterator[Engine]:
    with tempfile.TemporaryDirectory(prefix="turnwatch-demo-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        agents = [Lumen(folder), Sol(folder), Wren(folder), Moth(folder)]
        for agent in agents:
            _live_the_past(agent)
        (folder / "turnwatch.toml").write_text(_CONFIG)
        registry = AgentRegistry((), load_config(folder / "turnwatch.toml"))
        engine = Engine(registry, Options(folder / "state", read_only, badge="DEMO"))
        stop = threading.Event()
        playing = threading.Thread(target=_play, args=(agents, engine, stop), name="demo")
        playing.start()
        try:
            yield engine
        finally:
            stop.set()
            playing.join()


def _live_the_past(agent: Agent) -> None:
    start = time.time()
    agent.now = start - _PAST_S
    for pause_s in agent.past():
        agent.now = min(agent.now + pause_s, start - 5)


def _play(agents: Sequence[Agent], engine: Engine, stop: threading.Event) -> None:
    while engine.snapshot is None:  # so that the user sees it happen
        if stop.wait(0.05):
            return
    scripts = [agent.present() for agent in agents]
    due = [(time.monotonic(), index) for index in range(len(agents))]
    while not stop.wait(max(due[0][0] - time.monotonic(), 0)):
        index = due[0][1]
        agents[index].now = time.time()
        heapq.heapreplace(due, (time.monotonic() + next(scripts[index]), index))
        incidents = (incident for agent in engine.snapshot.agents for incident in agent.view.incidents)
        if any(incident.kind is IncidentKind.DEATH_LOOP for incident in incidents):
            engine.notify(_HINT)
