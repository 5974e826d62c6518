"""What every command has in common, and the small ones: `check`, `explain`, `trust` and `alert`."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from collectors.profiles.rules import built_in_list
from tests.support.command import COMMAND, reported, turnwatch
from tests.support.night import FAILURES, Night
from tests.support.webhook_server import TOKEN, Answer, WebhookServer
from tests.turnwatch.sol import armed_config, log_now, wedge
from turnwatch.config.load import load_config

OVERFLOW = FAILURES["context_overflow"]
LOAD_EACH_COMMAND = """
import importlib, pkgutil, sys, turnwatch.commands
for command in list(pkgutil.iter_modules(turnwatch.commands.__path__)):
    for name in list(sys.modules):
        if name.partition(".")[0] in ("breaker", "collectors", "themes", "tui", "turnwatch", "wire"):
            del sys.modules[name]
    importlib.import_module(f"turnwatch.commands.{command.name}")
"""


def explained(*lines):
    printed = turnwatch("explain", "--json", stdin="".join(f"{line}\n" for line in lines)).stdout
    return [json.loads(line) for line in printed.splitlines()]


def test_it_tells_its_version():
    assert turnwatch("--version", afresh=True).stdout == f"turnwatch {version('turnwatch')}\n"


@pytest.mark.parametrize(
    "command", ["dashboard", "replay", "report", "events", "watch", "doctor", "init", "check"]
)
def test_a_missing_path_is_named(command):
    done = turnwatch(command, "nowhere.log", code=3 if command == "check" else 2)
    assert "Cannot read nowhere.log: No such file" in done.stderr
    assert not done.stdout


def test_a_mistyped_command_gets_the_right_one():
    assert "Did you mean `turnwatch report`?" in turnwatch("reprot", code=2).stderr


@pytest.mark.parametrize("command", ["report", "watch", "doctor", "check", "explain", "trust", "reset sol"])
def test_a_bad_config_names_the_file_the_key_and_the_fix(command):
    Path("bad.toml").write_text("[agents.sol.breaker]\ntreshold = 3\n")
    said = turnwatch(*command.split(), "--config", "bad.toml", code=3 if command == "check" else 2).stderr
    assert "bad.toml: agents.sol.breaker.treshold: unknown key. Did you mean threshold?" in said


@pytest.mark.parametrize("arguments", [(), ("demo",), ("replay", ".")])
def test_without_a_terminal_the_dashboard_says_what_to_use(arguments, tmp_path, home):
    Night(["ok"]).write(tmp_path)
    assert "needs a terminal" in turnwatch(*arguments, code=2).stderr
    assert not list((home / "tmp").iterdir())


def test_without_a_terminal_a_reset_needs_yes(tmp_path):
    config = armed_config(tmp_path)
    assert "--yes" in turnwatch("reset", "sol", "--config", config, code=2).stderr
    assert Path("session.json").exists()


@pytest.mark.parametrize("command", ["reset --yes", "undo --yes", "breaker arm", "report --agent"])
def test_a_wrong_name_gets_the_right_ones(command, tmp_path):
    said = turnwatch(*command.split(), "luna", "--config", armed_config(tmp_path), code=2).stderr
    assert "luna" in said
    assert "sol" in said


def test_a_pipe_is_read_as_a_file_is_and_leaves_no_copy(home):
    piped = b"".join(Night(["ok", "ok", "premature_end"]).out).decode()
    (agent,) = json.loads(turnwatch("report", "-", "--json", stdin=piped).stdout)["agents"]
    assert agent["counts"] == {"ok": 2, "premature_end": 1}
    assert not list((home / "tmp").iterdir())


def test_a_reader_that_has_gone_is_no_error(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    folder = Night(["ok"]).write(tmp_path / "sol")
    done = subprocess.run([*COMMAND, "events", folder], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    "command", ["report .", "events .", "check .", "doctor .", "turn 1 .", "explain", "watch -h"]
)
def test_headless_commands_import_neither_textual_nor_httpx(command, tmp_path):
    Night(["ok"]).write(tmp_path, journal=True)
    traced = [sys.executable, "-X", "importtime", *COMMAND, *command.split()]
    said = subprocess.run(traced, input="", capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "turnwatch.commands.options" in imported
    assert "Error:" not in said
    assert not imported & {"textual", "httpx"}


def test_each_command_loads_when_nothing_else_of_ours_has():
    """Most tests run a fork that has loaded everything, which would hide a circle of imports."""
    subprocess.run([sys.executable, "-c", LOAD_EACH_COMMAND], check=True)


def test_a_report_on_a_folder_imports_no_breaker_no_config_schema_and_no_harnesss_reader(tmp_path):
    Night(["ok"]).write(tmp_path, journal=True)
    traced = [sys.executable, "-X", "importtime", *COMMAND, "report", "--json", "."]
    said = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
    unwanted = r"breaker\.circuit|config\.schema|sqlite_utils|harnesses\.\w+\.(?:reader|follower|entries)"
    assert not re.findall(unwanted, said)


def test_check_gives_each_of_its_four_codes(tmp_path):
    assert json.loads(turnwatch("check", "--json", code=3).stdout)["status"] == "unknown"
    reply = (
        "reply finish_reason=stop prompt_tokens={} completion_tokens=9 text_chars=40 context_window=200000"
    )
    log_now(tmp_path, reply.format(9_000))
    assert turnwatch("check", ".").stdout.startswith("HEALTHY sol")
    log_now(tmp_path, reply.format(170_000))
    assert turnwatch("check", ".", code=1).stdout.startswith("WARNING sol")
    wedge(tmp_path)
    assert turnwatch("check", ".", code=2).stdout.startswith("CRITICAL sol: Death loop")


def test_explain_answers_every_line_in_order():
    overflow, *others = explained(OVERFLOW, "", "listening on port 8080")
    assert (overflow["kind"], overflow["tokens"], overflow["window"]) == (
        "context_overflow",
        204_000,
        200_000,
    )
    assert [one["kind"] for one in others] == [None, None]
    assert turnwatch("explain", stdin=OVERFLOW).stdout.startswith("context overflow: ")


def test_a_rule_of_the_users_is_applied_and_a_built_in_one_can_be_switched_off():
    own, built_in = "Error: my brain is full", "Error: insufficient_quota"
    assert [one["kind"] for one in explained(own, built_in)] == [None, "quota_exhausted"]
    Path("turnwatch.toml").write_text(
        'rules_off = ["quota.spent"]\n[[rules]]\npattern = "brain is full"\nemits = "context_overflow"\n'
    )
    assert [one["kind"] for one in explained(own, built_in)] == ["context_overflow", None]
    Path("sol.log").write_text(f"{own}\n" * 3)
    assert reported("sol.log")["sol"]["counts"] == {"context_overflow": 3}


def test_trust_needs_a_config_and_a_dry_run_approves_nothing(tmp_path):
    assert "turnwatch init" in turnwatch("trust", code=2).stderr
    armed_config(tmp_path)
    assert "session.json" in turnwatch("trust", "--dry-run").stdout
    assert "not trusted" in turnwatch("doctor").stdout


def test_a_test_alert_is_sent_only_once_trusted_and_never_shows_its_url():
    assert "[[alerts]]" in turnwatch("alert", "test", code=2).stderr
    with WebhookServer() as hook:
        Path("turnwatch.toml").write_text(f'[[alerts]]\nwebhook = "{hook.url}"\n')
        assert "turnwatch trust" in turnwatch("alert", "test", code=2).stderr
        assert not hook.requests
        runs = [turnwatch("trust", "--yes"), turnwatch("alert", "test")]
        assert [request.json["level"] for request in hook.requests] == ["info"]
        hook.usual = Answer(404)
        runs.append(turnwatch("alert", "test", code=1))
    assert runs[1].stdout.endswith(": sent\n")
    assert "404" in runs[2].stdout
    assert not any(TOKEN in run.stdout + run.stderr for run in runs)


def test_every_built_in_rule_can_be_switched_off():
    ids = [rule.id for rule in built_in_list()]
    Path("turnwatch.toml").write_text(f"rules_off = {ids}\n")
    assert load_config(None).rules_off == set(ids)


def test_a_log_that_is_not_understood_leads_to_doctor():
    Path("wren.log").write_text("pondered the inbox\n" * 3)
    said = turnwatch("report", "wren.log").stderr
    assert "No model call was found. `turnwatch doctor`" in said
    assert "No agent was found" not in said
