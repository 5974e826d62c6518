"""`doctor` and `init`."""

import re
from pathlib import Path

import pytest

from tests.support.command import reported, turnwatch
from tests.support.night import Night, append
from tests.support.webhook_server import TOKEN, WebhookServer
from tests.turnwatch.sol import armed_config, wedge
from turnwatch.config.load import load_config
from turnwatch.doctor.gaps import RECOMMENDED_LINE

CONFIG = Path("turnwatch.toml")


def diagnosis(*arguments):
    return " ".join(turnwatch("doctor", *arguments).stdout.split())


def switched_on(monkeypatch):
    monkeypatch.setenv("DISCORD_WEBHOOK", "http://127.0.0.1/never-called")
    CONFIG.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", CONFIG.read_text()))
    return load_config(CONFIG)


def test_with_no_agent_doctor_says_where_it_looked_and_what_to_do():
    said = diagnosis()
    assert "No agent was found. Name a log" in said
    assert "Looked in:" in said


def test_doctor_shows_sources_columns_and_the_lines_that_no_rule_took(tmp_path):
    folder = Night(["ok", "premature_end"]).write(tmp_path / "sol", journal=True)
    append(
        folder / "sol-error.log", "".join(f"WARN gizmo {n} failed, password=hunter2222\n" for n in range(4))
    )
    said = diagnosis(folder)
    for phrase in ("1 ok, 1 premature end", "sol-out.log (log): ok", "ended_at", "4× WARN gizmo # failed"):
        assert phrase in said
    assert "hunter2222" not in said


def test_doctor_says_what_cannot_be_known_and_which_line_would_tell(tmp_path):
    wedge(tmp_path)
    said = diagnosis(tmp_path)
    assert "no good call is on record" in said
    assert RECOMMENDED_LINE in said


def test_doctor_checks_steps_and_alerts_without_running_them(tmp_path):
    with WebhookServer() as hook:
        config = armed_config(tmp_path, f'[[alerts]]\nwebhook = "{hook.url}"\n')
        config.write_text(config.read_text().replace("}]", '}, { run = ["./absent.sh"] }]'))
        said = diagnosis("--config", config)
        assert not hook.requests
    assert "absent.sh" in said.partition("Check:")[2]
    assert TOKEN not in said
    assert Path("session.json").exists()


@pytest.mark.parametrize("folder", ["sol", 'my "naïve" agent', "bot [old]"])
def test_init_writes_a_trusted_config_that_reads_the_same_and_does_not_act(folder, tmp_path, monkeypatch):
    Night(["ok", "ok", "premature_end"]).write(tmp_path / folder, journal=True)
    assert "with one agent" in turnwatch("init", folder).stdout
    config = load_config(None)
    assert config.trusted
    assert not any([config.armed, config.alerts, config.warnings, config.agents[0].breaker.reset])
    assert reported()["sol"]["counts"] == {"ok": 2, "premature_end": 1}

    config = switched_on(monkeypatch)
    assert config.alerts
    assert config.own_rules
    assert config.agents[0].breaker.reset
    assert not config.warnings


def test_with_no_agent_init_writes_an_example_that_loads(monkeypatch):
    turnwatch("init")
    assert not load_config(None).agents
    assert [agent.spec.name for agent in switched_on(monkeypatch).agents] == ["sol"]


def test_init_never_overwrites():
    CONFIG.write_text("# mine\n")
    assert "exists already" in turnwatch("init", code=2).stderr
    assert CONFIG.read_text() == "# mine\n"
