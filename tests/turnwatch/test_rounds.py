"""With many agents, each is still looked at: at once when its file changes, and in turn otherwise."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.command import watcher
from tests.support.waiting import wait_for
from turnwatch.live.rounds import Rounds


def rounds_of(count):
    names = [f"a{number}" for number in range(count)]
    watched = {
        name: SimpleNamespace(monitor=SimpleNamespace(sources=[Path(f"/{name}/out")])) for name in names
    }
    rounds = Rounds()
    rounds.follow(watched, {name: [Path(f"/{name}")] for name in names})
    return rounds, set(names)


@pytest.mark.parametrize(("agents", "most_rounds"), [(0, 1), (10, 1), (35, 4), (100, 10), (333, 10)])
def test_every_agent_has_its_turn(agents, most_rounds):
    rounds, names = rounds_of(agents)
    assert set().union(*(rounds.next_round() for _ in range(most_rounds))) == names


def test_a_change_concerns_its_readers_and_an_unknown_one_everybody():
    rounds, names = rounds_of(3)
    assert rounds.concerned_by([Path("/a1/out"), Path("/a2/out.1")]) == {"a1", "a2"}
    assert rounds.concerned_by([Path("/elsewhere/out")]) == names


def test_a_watcher_of_many_agents_hears_each(home):
    logs = [home / f"a{number}.log" for number in range(40)]
    for log in logs:
        log.touch()
    (home / "many.toml").write_text("".join(f"[agents.{log.stem}]\nlogs = '{log}'\n" for log in logs))
    with watcher("--config", home / "many.toml") as running:
        running.wait_to_hear("Watching a39")
        for log in logs:
            log.write_text("call finish_reason=stop prompt_tokens=1000 output_tokens=9\n")
        wait_for(lambda: running.kinds == ["ok"] * 40)
