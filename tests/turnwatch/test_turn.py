import json

from click.testing import CliRunner

from tests.collectors.turns.journals import answered, call, cut, database, json_lines, log
from tests.support.waiting import wait_for
from turnwatch.commands.options import registry_of
from turnwatch.commands.turn import turn
from turnwatch.replay.backend import ReplayBackend
from turnwatch.replay.recordings import recorded


def run(*arguments):
    return CliRunner().invoke(turn, [str(one) for one in arguments], catch_exceptions=False)


def night(tmp_path):
    tools = {"tool_calls": [{"name": "cat", "args": "big"}], "tool_results": ["y" * 5000 + "END"]}
    rows = [call(83, 0), call(84, 9, "Next: \x1b[31mthe parser.", **tools), cut(85, 20), call(86, 30)]
    return database(tmp_path / "journal.db", turns=rows).journal


def test_a_turn_is_plain_text_with_long_results_shortened(tmp_path):
    path = night(tmp_path)
    shown = run(84, path).stdout
    assert "Text:\n    Next: the parser.\nTool call, cat:\n    big\n" in shown
    assert "--full shows them" in shown
    assert "yEND" in shown
    assert "y" * 5000 in run(84, path, "--full").stdout
    assert run("--last-good", path).stdout == shown


def test_json_is_whole_and_search_lists_turns(tmp_path):
    path = night(tmp_path)
    found = json.loads(run(84, path, "--json").stdout)
    assert (found["turn"], len(found["attempts"][0]["tools"][0]["result"])) == (84, 5003)
    assert run("--search", "PARSER", path).stdout.startswith("Turn 84 of ")
    assert json.loads(run("--search", "nowhere", path, "--json").stdout)["turns"] == []


def test_without_a_journal_it_shows_the_logs_and_says_so(tmp_path):
    path = log(tmp_path / "sol.log", (0, answered(84)), (9, "turn 85 Error: Prompt is too long"))
    result = run(85, path)
    assert "what the logs have" in result.stdout
    assert "context overflow" in result.stdout
    assert "journal = " in result.stderr
    assert run("--last-good", path).stdout.startswith("Turn 84")
    assert run("--search", "x", path).exit_code == 2


def test_it_asks_for_an_agent_only_when_two_have_the_turn(tmp_path):
    json_lines(tmp_path / "a.jsonl", [call(1, 0), call(2, 1)])
    json_lines(tmp_path / "b.jsonl", [{"role": "assistant", "content": "Hello."}])
    (tmp_path / "turnwatch.toml").write_text(
        '[agents.a]\njournal = "a.jsonl"\n[agents.b]\njournal = "b.jsonl"'
    )
    assert run(2).stdout.startswith("Turn 2 of a")
    assert "--agent" in run(1).stderr
    assert "numbered by their place" in run(1, "--agent", "b").stdout


def test_bad_requests_name_the_fix(tmp_path):
    path = night(tmp_path)
    for arguments, said in (
        ([path], "Say which turn"),
        ([999, path], "There is no turn 999"),
        (["--search", " ", path], "needs some text"),
        (["--search", "x", "--last-good"], "Choose one"),
        ([1], "No agent was found"),
    ):
        result = run(*arguments)
        assert (result.exit_code, said in result.stderr) == (2, True)


def kinds_in(*arguments):
    return [attempt["kind"] for attempt in json.loads(run(*arguments, "--json").stdout)["attempts"]]


def test_a_heartbeat_is_no_turn(tmp_path):
    beat = {"type": "heartbeat", "payload": {"status": "ok"}}
    reply = {"finish_reason": "length", "text": "A", "usage": {"prompt_tokens": 90, "completion_tokens": 3}}
    rows = [beat, {"type": "llm_response", "payload": reply}] * 2
    path = database(tmp_path / "journal.db", events=rows).journal
    assert kinds_in(1, path) == kinds_in(2, path) == ["truncated"]
    assert run(3, path).exit_code == 2


def test_a_missing_finish_reason_is_judged_by_the_row_s_place(tmp_path):
    rows = [call(1, 0, finish=None), cut(2, 5), call(3, 9), call(4, 12, finish=None), {"turn": 5}]
    path = database(tmp_path / "journal.db", turns=rows).journal
    found = [kind for number in range(1, 6) for kind in kinds_in(number, path)]
    assert found == ["ok", "premature_end", "ok", "premature_end", "unknown"]


def test_the_config_s_rules_judge_a_turn_here_and_in_a_replay(tmp_path):
    database(tmp_path / "journal.db", turns=[call(1, 0), {"turn": 2, "error": "brain is full"}])
    (config := tmp_path / "turnwatch.toml").write_text(
        '[agents.a]\njournal = "journal.db"\n[[rules]]\npattern = "brain is full"\nemits = "context_overflow"'
    )
    assert kinds_in(2) == ["context_overflow"]
    (found,) = json.loads(run("--search", "brain", "--json").stdout)["turns"]
    assert found["attempts"][0]["kind"] == "context_overflow"

    (track,) = recorded(registry_of((), config), None, None, print, lambda *_: None)
    backend, shown = ReplayBackend(["a"], lambda *_: [track], lambda _: track.end), []
    backend.start(shown.append)
    try:
        wait_for(lambda: any(snapshot.agents for snapshot in shown))
        assert backend.recall("a", track.events[-1]).turn.attempts[0].event.kind == "context_overflow"
    finally:
        backend.stop()
