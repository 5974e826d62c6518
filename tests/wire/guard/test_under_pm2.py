"""The agent that takes three cut streams for a stuck model, behind the guard."""

from tests.support.agent.world import RunningAgent
from tests.support.command import reported
from tests.support.waiting import wait_for


def test_the_false_reset_does_not_happen(pm2, provider, guard, tmp_path):
    agent = RunningAgent(pm2, tmp_path / "sol", guard.url, pause_s=0.3)
    provider.play("cut*3,ok")
    wait_for(lambda: guard.outcomes(0).count("premature_end") == 3 and guard.outcomes(0)[-2:] == ["ok", "ok"])
    pm2.run("stop", "sol")

    assert set(agent.rows()) == {"stop"}
    (sol,) = reported(pm2.home / "logs", guard.journal).values()
    assert sol["counts"].keys() - {"cancelled"} == {"ok", "premature_end"}
    assert (sol["counts"]["ok"], sol["counts"]["premature_end"]) == (guard.outcomes(0).count("ok"), 3)
    assert sol["incidents"] == []
