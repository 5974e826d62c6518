import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from breaker.settings import (
    AlertTarget,
    ArchiveStep,
    BreakerSettings,
    HttpStep,
    Mode,
    Pm2Step,
    PruneStep,
    RunStep,
    Secret,
    SignalStep,
)
from collectors.model.events import IncidentKind
from collectors.model.spec import AgentSpec
from turnwatch.config.load import load_config
from turnwatch.config.model import Config, user_config_path
from turnwatch.config.schema import all_keys
from turnwatch.config.values import parse_duration
from turnwatch.errors import UserError

MANUAL = Path(__file__).parents[3] / "docs" / "config.md"
URL = "https://hooks.example/T0/s3cr3t"
SAMPLE = """\
# Zoë's agents
[agents.sol]
logs = ["logs/sol-*.log", "~/café.log"]
journal = "../journal.db"
context_window = 200_000
notes = "STATE.md"
notes_budget = 20_000

[agents.sol.breaker]
mode = "armed"
threshold = 4
cooldown = "2m"
note = "STATE.md"
trips_on = ["death_loop", "tool_loop"]
reset_at = "90%"
reset = [{ pm2 = "stop" }, { archive = "session.json" }, { prune = true }, { pm2 = "start" }]
"""


def breaker(lines):
    return f"[agents.sol.breaker]\n{lines}"


def steps(text):
    return breaker(f"reset = [{text}]")


def test_a_config_becomes_specs_and_settings_with_absolute_paths(load, path, home):
    config = load(SAMPLE)
    (sol,) = config.agents
    here = path.parent
    assert sol.spec == AgentSpec(
        "sol",
        logs=(here / "logs/sol-*.log", home / "café.log"),
        journal=here.parent / "journal.db",
        context_window=200_000,
        notes=(here / "STATE.md",),
        notes_budget=20_000,
    )
    assert sol.breaker == BreakerSettings(
        Mode.ARMED,
        threshold=4,
        cooldown_s=120,
        note=here / "STATE.md",
        trips_on=frozenset({IncidentKind.DEATH_LOOP, IncidentKind.TOOL_LOOP}),
        reset_at=0.9,
        reset=(
            Pm2Step("stop", "sol"),
            ArchiveStep(here / "session.json"),
            PruneStep(here / "STATE.md", 10_000),
            Pm2Step("start", "sol"),
        ),
    )
    assert (config.armed, config.discover, config.history_days, config.warnings) == (True, False, 90, ())


def test_the_named_file_comes_before_the_current_folder_and_that_before_the_users(path):
    assert load_config(None) == Config()
    user_config_path().parent.mkdir(parents=True)
    for file, name in ((user_config_path(), "users"), (path, "found")):
        file.write_text(f"[agents.{name}]")
        assert load_config(None).agents[0].spec.name == name
    Path("other.toml").write_text("[agents.named]")
    assert load_config(Path("other.toml")).agents[0].spec.name == "named"


def test_an_agent_with_no_sources_is_looked_for_under_pm2(load):
    assert load("[agents.sol]").agents[0].spec == AgentSpec("sol", pm2="sol")


def test_discovery_is_on_until_an_agent_is_named(load):
    assert load("").discover
    assert load("discover = true\n[agents.sol]").discover


def test_every_kind_of_step_is_read(load, path, home, monkeypatch):
    monkeypatch.setenv("KEY", "k3y")
    config = load(f"""
        [agents.sol]
        pm2 = "sol-prod"
        [agents.sol.breaker]
        reset = [
          {{ pm2 = "restart" }}, {{ pm2 = "restart", name = "db" }},
          {{ run = ["~/bin/clear", 3], timeout = "1m" }},
          {{ http = "{URL}", method = "put", body = {{ a = 1 }}, headers = {{ Auth = "Bearer env:KEY" }} }},
          {{ signal = "usr1", pid_file = "sol.pid" }}, {{ prune = "N.md", keep = "5k" }},
        ]""")
    headers = (("Auth", Secret("Bearer k3y")), ("Content-Type", Secret("application/json")))
    assert config.agents[0].breaker.reset == (
        Pm2Step("restart", "sol-prod"),
        Pm2Step("restart", "db"),
        RunStep((f"{home}/bin/clear", "3"), path.parent, 60),
        HttpStep(Secret(URL), "PUT", Secret('{"a": 1}'), headers),
        SignalStep("SIGUSR1", path.parent / "sol.pid"),
        PruneStep(path.parent / "N.md", 5000),
    )


def test_alerts_are_read_from_the_file_and_the_environment(load, path, monkeypatch):
    monkeypatch.setenv("HOOK", URL + "\n")
    config = load(f'alerts = [{{ discord = "env:HOOK" }}, {{ discord = "{URL}" }}, {{ run = ["page"] }}]')
    assert config.alerts == (
        AlertTarget("discord", Secret(URL)),
        AlertTarget("run", argv=("page",), cwd=path.parent),
    )
    assert "s3cr3t" not in repr(config)


@pytest.mark.parametrize("value", ["", "s3cr3t is no URL"])
def test_a_variable_without_a_url_is_only_a_warning(load, monkeypatch, value):
    monkeypatch.setenv("HOOK", value)
    config = load(steps('{ http = "env:HOOK" }') + '\n[[alerts]]\nslack = "env:HOOK"')
    assert config.alerts == ()
    assert config.agents[0].breaker.reset == (HttpStep(Secret("")),)
    assert ["HOOK" in warning and "s3cr3t" not in warning for warning in config.warnings] == [True, True]


def test_other_spellings_mean_the_same(load):
    loose = """[Agents.sol]
        Context-Window = "200,000"
        timezone = "europe/berlin"
        breaker = { MODE = "Armed", trips_on = "death loop", reset = { pm2 = "Restart" }, reset_at = 0.9 }"""
    strict = """[agents.sol]
        context_window = 200000
        timezone = "Europe/Berlin"
        [agents.sol.breaker]
        mode = "armed"
        trips_on = ["death_loop"]
        reset = [{ pm2 = "restart" }]
        reset_at = "90%" """
    assert load(loose).agents == load(strict).agents


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"])
def test_a_file_means_the_same_however_it_was_saved(load, encoding, newline):
    saved = load(SAMPLE.replace("\n", newline).encode(encoding))
    assert replace(saved, digest="") == replace(load(SAMPLE), digest="")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[agents.sol]\njornal = 'j'", "agents.sol.jornal: unknown key. Did you mean journal?"),
        ("[agents.sol]\nmode = 'armed'", "It belongs in agents.NAME.breaker"),
        ("[agents.sol]\ndiscover = true", "It belongs at the top"),
        ("[agents]\nlogs = 'a'", "under a heading with its name"),
        ("[[agents]]\nname = 'a'", "single brackets"),
        ("[agents.sol]\nlogs = 'a'\nLogs = 'b'", "repeats logs"),
        ("[agents.sol]\nlogs = ['a', 3]", "agents.sol.logs[2]: expected"),
        ("[agents.sol]\nlogs = '$HOME/a'", "not expanded"),
        ("[agents.sol]\ntimezone = '../Mars'", "IANA"),
        ("[agents.sol]\ncontext_window = true", "whole number"),
        ("[agents.sol]\n\nlogs = “a”", "line 3: not valid TOML (Invalid value). It has curly quotes"),
        ("[agents.sol]\ncontext_window = 200,000", "200_000"),
        ("[agents.sol]\n[agents.sol]", "given twice"),
        ("[agents.sol]\nlogs = ['a',\n", "line 2"),
        (breaker("cooldown = 60s"), "need quotes"),
        (breaker("cooldown = -1"), "expected a duration"),
        (breaker("mode = 'armd'"), "Did you mean armed?"),
        (breaker("mode = 'armed'"), "breaker.mode: it is armed but has no steps"),
        (breaker("threshold = 0"), "breaker.threshold: it must be 1 or more"),
        (breaker("trips_on = ['false_reset']"), "cannot cure a false reset"),
        (breaker("trips_on = []"), "nothing would ever trip it"),
        (breaker("reset_at = 90"), '"90%" or 0.9'),
        (breaker("reset_at = '0.9%'"), "over and over"),
        (breaker("reset_at = 0.9"), "needs steps"),
        (breaker("auto_prune = true"), "notes_budget"),
        (steps("{ pm2 = 'start' }, { pm2 = 'stop' }"), "never start it"),
        (steps("{ pm2 = 'stop' }, { pm2 = 'start', name = 'other' }"), "never start it"),
        (steps("{ pm2 = 'restart', name = 'all' }"), "one process"),
        (steps("{ pm2 = 'stop', archive = 'a' }"), "both pm2 and archive"),
        (steps("{ archiv = 'a' }"), "reset[1].archiv: unknown key. Did you mean archive?"),
        (steps("{}"), "needs one of"),
        (steps("'pm2 restart sol'"), "a step is a table"),
        (steps("{ run = 'clear.sh now' }"), "no shell"),
        (steps("{ run = ['clear.sh now'] }"), "no shell"),
        (steps("{ run = ['a', '&&', 'b'] }"), "no shell"),
        (steps("{ run = ['a'], timeout = 0 }"), "above zero"),
        (steps("{ signal = 'SIGSTOP' }"), "frozen"),
        (steps("{ signal = 'SIGNOPE' }"), "name of a signal"),
        ("[agents.sol]\nlogs = 'a'\n" + steps("{ signal = 'HUP' }"), "pid_file"),
        (steps("{ prune = true }"), "no notes"),
        (steps("{ prune = 'STATE.md' }"), "how much to keep"),
        ("[history]\nretention = 90", '"90d"'),
        ("[[alerts]]\nntfy = 'https://ntfy.example/'", "topic"),
        (b"\x89PNG\0\0\0\rIHDR" * 9 + b"\xd8\xd8", "not"),
    ],
)
def test_a_fault_names_the_file_the_key_and_the_fix(load, path, content, expected):
    with pytest.raises(UserError) as caught:
        load(content)
    assert caught.value.message.startswith(str(path))
    assert expected in caught.value.message


@pytest.mark.parametrize(
    "target", ["/", "/*", "~", "~/*", "~/.*", ".", "..", "*", "**/*", "*.toml", "~/.local", "up"]
)
def test_archiving_everything_is_refused(load, home, target):
    Path("up").symlink_to(home)
    with pytest.raises(UserError, match="would move away"):
        load(steps(f"{{ archive = '{target}' }}"))


@pytest.mark.parametrize("target", ["*.json", "sessions", "sessions/*", "~/.sol/**/*.jsonl"])
def test_archiving_a_sessions_files_is_allowed(load, target):
    assert len(load(steps(f"{{ archive = '{target}' }}")).agents[0].breaker.reset) == 1


@pytest.mark.parametrize(
    "content",
    [
        f"[[alerts]]\ndiscord = {URL}",
        f"[[alerts]]\ndiscord = '{URL[8:]}'",
        f"[[alerts]]\ndiscord = 'env:{URL}'",
        f"[[alerts]]\ndiscord = ['{URL}']",
        f"[[alerts]]\ndiscrod = '{URL}'",
        f"[[alerts]]\n'{URL}' = true",
        "[[alerts]]\nwebhook = 'https://host:s3cr3t/'",
        f"[[alerts]]\nwebhook = '{URL}'\nheaders = {{ Key = 's3cr3t é' }}",
        f"alerts = ['{URL}']",
        steps(f"{{ run = 'curl {URL}' }}"),
    ],
)
def test_an_error_never_repeats_a_secret(load, content):
    with pytest.raises(UserError) as caught:
        load(content)
    assert "s3cr3t" not in caught.value.message


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (Path.mkdir, "a folder"),
        (os.mkfifo, "a pipe"),
        (lambda path: path.symlink_to("gone"), "leads nowhere"),
        (lambda path: path.write_bytes(b"#" * 2_000_000), "too large"),
    ],
)
def test_something_else_in_place_of_the_file_is_named(path, make, expected):
    make(path)
    with pytest.raises(UserError, match=expected):
        load_config(None)


def test_a_named_file_must_exist(path):
    with pytest.raises(UserError, match="no such file"):
        load_config(path)


@pytest.mark.parametrize("key", all_keys())
def test_any_value_for_any_key_loads_or_is_explained(load, path, key):
    for value in (0, -1, 1.5, True, "", "x", "~x", "\0", "env:", "[", [], [[]], ["x", 1]):
        try:
            outcome = str(load(f"{key} = {json.dumps(value)}").path)
        except UserError as error:
            outcome = error.message
        assert outcome.startswith(str(path)), value


@given(st.integers(0, 99), st.integers(0, 99), st.integers(0, 99))
def test_the_parts_of_a_duration_add_up(days, hours, minutes):
    seconds = days * 86400 + hours * 3600 + minutes * 60
    assert parse_duration(f"{days}d{hours}H {minutes} min") == parse_duration(seconds) == seconds


@pytest.mark.parametrize("text", ["", "soon", "1h30", "-5s", "5 months", "nan", "inf", "1,5h"])
def test_what_is_no_duration_is_rejected(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


def test_the_manual_has_every_key_and_its_examples_load(load):
    manual = MANUAL.read_text()
    assert [key for key in all_keys() if f"`{key.rpartition('.')[2]}`" not in manual] == []
    others = "".join(MANUAL.with_name(name).read_text() for name in ("alerts.md", "reset.md"))
    examples = re.findall(r"```toml\n(.*?)```", manual + others, re.S)
    assert examples
    assert all(load(example).path for example in examples)


@given(
    st.text(st.characters(categories=["L", "S", "P", "N"], exclude_characters="'"), min_size=1, max_size=30)
)
def test_a_name_in_utf_8_is_never_taken_for_another_encoding(load, name):
    assert load(f"[agents.sol]\npm2 = '{name}'\n".encode()).agents[0].spec.pm2 == name
