"""What is stored, and read again, around an open record, a change of watcher and a change of rules."""

import json
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pytest

from collectors.model.events import Kind
from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from tests.support.command import reported, turnwatch, watcher
from tests.support.night import append
from turnwatch.history.history import History
from turnwatch.history.recorder import Recorder

CALL = "2026-03-12T09:{:02}:{:02} llm finish_reason=stop prompt_tokens=900 completion_tokens=20\n"
FULL = "2026-03-12T10:00:00 ERROR my brain is full\n"
RULE = '[[rules]]\npattern = "brain is full"\nemits = "context_overflow"\n'


def calls(count, start=0):
    return "".join(CALL.format(*divmod(5 * n, 60)) for n in range(start, start + count))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "sol.log"


@pytest.fixture
def start(log, tmp_path):
    with ExitStack() as stack:

        def started():
            history = stack.enter_context(closing(History(tmp_path / "state", pytest.fail)))
            recorder = Recorder(history, "sol", partial(Monitor, AgentSpec("sol", (log,)), None))
            monitor = stack.enter_context(closing(recorder.open()))
            stack.callback(recorder.close, 99)
            while monitor.catch_up():
                pass
            monitor.go_live(time.time())
            recorder.tick(monitor, (), 0, changed=True)
            return recorder, monitor

        yield started


def counts(monitor):
    return dict(monitor.view(0).counts)


@pytest.mark.parametrize("last", ["Reply: sorry :(", "Response {", "options (a,", 'Response {\n  id: "x",'])
@pytest.mark.parametrize("as_json", [False, True])
def test_a_last_line_that_opens_a_bracket_does_not_hold_up_the_history(log, start, last, as_json):
    text = f"{calls(3)}{last}\n"
    log.write_text(json.dumps({"log": text + "half a li", "stream": "stdout"}) + "\n" if as_json else text)
    start()[0].close(1)
    log.write_text("")
    assert counts(start()[1]) == {Kind.OK: 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("before", [0, 3])
def test_a_record_that_is_finished_after_a_stop_is_read_once(log, start, before, encoding):
    begun = calls(before) + '2026-03-12T09:30:00 Response {\n  finishReason: "length",\n'
    log.write_text(begun, encoding)
    start()[0].close(1)
    log.write_text(begun + "  usage: { promptTokens: 950, completionTokens: 20 }\n}\n", encoding)
    events = start()[1].view(0).events
    assert [one.kind for one in events] == [Kind.OK] * before + [Kind.TRUNCATED]
    assert events[-1].evidence[0].line == before + 1


def test_the_second_watcher_takes_over_within_a_second(log, start):
    log.write_text(calls(1))
    (first, _), (second, monitor) = start(), start()
    first.close(0)
    append(log, calls(1, start=1))
    while second.tick(monitor, (), 1, changed=True):
        pass
    second.close(1)
    log.write_text("")
    assert counts(start()[1]) == {Kind.OK: 2}


@pytest.fixture
def stored_before_a_rule(log):
    config = Path("turnwatch.toml")
    config.write_text(f'[agents.sol]\nlogs = "{log}"\n')
    log.write_text(calls(320) + FULL)
    with watcher():
        pass
    append(config, RULE)


def test_a_new_rule_applies_to_stored_lines_that_are_still_in_the_files(log, stored_before_a_rule):
    expected = {"ok": 320, "context_overflow": 1}
    assert reported()["sol"]["counts"] == expected
    with watcher():
        pass
    log.write_text("")
    assert reported()["sol"]["counts"] == expected


def test_a_new_rule_never_costs_the_past_and_doctor_reads_afresh(log, stored_before_a_rule):
    log.write_text(calls(2, start=318) + FULL)
    assert "To read afresh" in turnwatch("report").stderr
    assert reported()["sol"]["counts"]["ok"] >= 320
    assert "2 ok, 1 context overflow" in turnwatch("doctor").stdout
