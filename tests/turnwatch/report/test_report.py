import json
import sys

import pytest
from click.testing import CliRunner

from collectors.model.events import Event, Kind
from tests.collectors.turns.journals import START, answered, log
from turnwatch.batch import idle_circuit
from turnwatch.commands import output
from turnwatch.commands.act import reset
from turnwatch.commands.options import registry_of
from turnwatch.commands.report import events, report
from turnwatch.report.digest import Digest, Span
from turnwatch.report.page import MarkdownPage

CUT = "turn 85 finishReason: undefined prompt_tokens=250000 output_tokens=536 reasoning_tokens=536"


def run(command, *arguments):
    return CliRunner().invoke(command, [str(one) for one in arguments], catch_exceptions=False)


def agent(*arguments):
    return json.loads(run(report, "--json", *arguments).stdout)["agents"][0]


@pytest.fixture
def night(tmp_path):
    (tmp_path / "turnwatch.toml").write_text(
        '[agents.sol]\nlogs = ["sol.log"]\ncontext_window = 500_000\nnotes = ["STATE.md"]\n'
        '[agents.sol.breaker]\nreset = [{ archive = "session.json" }]\n[agents.wren]\nlogs = ["wren.log"]\n'
    )
    log(tmp_path / "wren.log", (5, answered(1)))
    return log(
        tmp_path / "sol.log",
        (0, answered(84, 249_000)),
        *((seconds, f"{CUT} ``` <b>\x1b[2J") for seconds in (60, 120, 180)),
        (181, "3 reasoning-only replies in a row, resetting context"),
        (300, answered(86, 70_125)),
        (400, "turn 87 API error 429: rate limit exceeded"),
        (460, answered(87, 71_000)),
    )


def test_the_report_tells_incidents_resets_counts_and_stakes(night):
    said = " ".join(run(report, "--agent", "sol").stdout.split())
    for words in (
        "False reset at 2026-03-10 17:53:01.",
        "sol.log:2: ",
        "Not justified",
        "Woke at 70,125 tokens, 14%.",
        "rate limited 1 1 of 1",
        "premature end 3 0 of 1",
        "750,000 in, 1,608 out",
        "Notes: it has saved none",
    ):
        assert words in said
    assert "wren" not in said
    assert "\x1b" not in said


def test_json_has_the_handover(night):
    (one,) = agent()["handovers"]
    assert (one["by"], one["judgement"], one["woke_tokens"]) == ("harness", "unjustified", 70_125)
    assert (one["last_committed_turn"], one["recovery_seconds"]) == (84, 119)


def test_a_span_shows_only_what_was_known_in_it(night):
    then = agent("--until", "2026-03-10 17:53")
    assert (then["incidents"][0]["open"], then["handovers"][0]["recovered"], then["stakes"]) == (
        True,
        False,
        None,
    )
    later = agent("--since", "2026-03-10 17:56")
    assert (later["counts"], later["incidents"], later["handovers"]) == ({"rate_limited": 1, "ok": 1}, [], [])


def test_a_time_of_day_goes_with_the_end_of_the_span(night):
    assert agent("--since", "17:54", "--until", "2026-03-10 17:55")["counts"] == {"ok": 1}


def test_losses_are_told_only_without_a_path(night):
    idle_circuit(registry_of((), None).named("sol")).record("STATE.md vanished: it held 9 bytes.", False)
    assert "Loss: STATE.md vanished" in run(report).stdout
    assert "**Loss:** STATE.md vanished" in run(report, "--markdown").stdout
    assert (len(agent()["losses"]), agent(night)["losses"]) == (1, [])


def test_reset_shows_the_stakes(night):
    assert "At stake:\n  Git: unknown" in run(reset, "sol", "--dry-run").stdout


def test_log_text_stays_text_in_markdown(night):
    shown = run(report, "--markdown").stdout
    outside = shown.split("````")[::2]
    assert "<b>" in shown
    assert not any("<b>" in part for part in outside)
    page = MarkdownPage()
    page.paragraph("[x](http://a) @you <i>\n# no")
    assert page.lines == ["\\[x\\](http\\://a) @\u200byou \\<i\\> \\# no"]


def test_events_of_several_agents_come_in_order_of_time(night):
    lines = [json.loads(line) for line in run(events, "--json").stdout.splitlines()]
    assert [line["agent"] for line in lines[:3]] == ["sol", "wren", "sol"]


@pytest.mark.parametrize(
    "arguments",
    [("--since", "teatime"), ("--since", "1h", "--until", "2h"), ("--json", "--markdown"), ("--agent", "x")],
)
def test_bad_options_exit_2(night, arguments):
    assert run(report, *arguments).exit_code == 2


def test_only_a_plain_retry_counts_as_a_cure():
    digest = Digest(Span())
    cured, through_reset = (
        [Kind.RATE_LIMITED, Kind.OK],
        [Kind.RATE_LIMITED] * 2 + [Kind.CONTEXT_RESET, Kind.OK],
    )
    digest.extend([Event(kind, "", START) for kind in cured * 131 + through_reset])
    assert (digest.cured[Kind.RATE_LIMITED], digest.retried[Kind.RATE_LIMITED]) == (131, 132)


def test_a_subagent_s_success_cures_nothing():
    digest = Digest(Span())
    digest.extend([Event(Kind.RATE_LIMITED, ""), Event(Kind.OK, "", subagent=True)])
    digest.extend([Event(Kind.CONTEXT_OVERFLOW, ""), Event(Kind.OK, "", is_summary=True)])
    assert not digest.cured


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_read_shows_a_bar_on_a_terminal_alone(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(output, "_BAR_AFTER_S", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    bar = output.ProgressBar()
    bar("sol", 0.5)
    bar("sol", 1.0)
    shown = capsys.readouterr().err
    assert ("50%" in shown and shown.endswith("\r\x1b[K")) == is_terminal


def test_a_time_of_day_is_one_of_the_recording(night):
    assert len(agent(night, "--since", "17:53")["incidents"]) == 1
    listed = run(events, night, "--since", "17:50", "--until", "17:53")
    assert (len(listed.stdout.splitlines()), listed.stderr) == (5, "")


@pytest.mark.parametrize("command", [report, events])
def test_a_span_with_no_event_is_named(night, command):
    result = run(command, night, "--since", "19:00", "--until", "19:30")
    assert "No event was recorded from 2026-03-10 19:00:00 up to 2026-03-10 19:30:59" in result.stderr
    assert result.exit_code == 0
