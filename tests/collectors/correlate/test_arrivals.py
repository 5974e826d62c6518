"""The files' own times settle what the stamps leave open."""

import os
import time
from contextlib import closing

import pytest

from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from tests.support.night import append, kinds, read

OK = "call ok input_tokens={} output_tokens=120 finish_reason=stop\n"
OVERFLOW = "Error: Prompt is too long\n"


class Agent:
    def __init__(self, folder):
        self.out, self.error = folder / "sol-out.log", folder / "sol-error.log"
        self.start = int(time.time())
        self.write(self.out, OK.format(1000), -5)
        self.monitor = Monitor(AgentSpec("sol", logs=(self.out, self.error)))
        while self.monitor.catch_up():
            pass
        self.monitor.go_live(time.time())

    def write(self, log, line, after_s):
        at = self.start + after_s
        append(log, (time.strftime("%FT%T+00:00: ", time.gmtime(at)) + line).encode())
        os.utime(log, (at, at))

    def news(self):
        now = time.time()
        self.monitor.poll(now)
        return [event.kind for at in (now, now + 9) for event in self.monitor.new_events(at)]

    def view(self):
        return self.monitor.view(self.start + 1)


@pytest.fixture
def agent(tmp_path):
    one = Agent(tmp_path)
    with closing(one.monitor):
        yield one


@pytest.mark.parametrize(("ok_after_s", "place"), [(0.1, 0), (0.9, 3)])
def test_streams_are_ordered_within_a_second(agent, ok_after_s, place):
    for after_s in (0.3, 0.4, 0.5):
        agent.write(agent.error, OVERFLOW, after_s)
    agent.write(agent.out, OK.format(1010), ok_after_s)
    assert agent.news().index("ok") == place


@pytest.mark.parametrize(("after_s", "compacting"), [(0.1, False), (0.9, True)])
def test_a_compaction_begun_after_a_failure_is_under_way(agent, after_s, compacting):
    agent.write(agent.error, OVERFLOW, 0.5)
    agent.write(agent.out, "Compacting conversation...\n", after_s)
    agent.news()
    assert agent.view().compacting is compacting


def test_an_old_file_moved_into_place_is_shown_but_is_no_news(agent):
    for _ in range(3):
        agent.write(agent.error, OVERFLOW, -600)
    assert agent.news() == []
    assert kinds(agent.view()).count("context_overflow") == 3
    agent.write(agent.error, OVERFLOW, 0)
    assert agent.news() == ["context_overflow"]


def test_failures_come_before_the_reset_that_shares_their_second(tmp_path):
    stamp = "2026-03-10T17:57:{:02}: "
    (tmp_path / "sol-out.log").write_text(
        stamp.format(1) + OK.format(9000) + stamp.format(9) + "Context reset executed\n"
    )
    (tmp_path / "sol-error.log").write_text((stamp.format(9) + OVERFLOW) * 2)
    assert kinds(read(tmp_path)) == ["ok", "context_overflow", "context_overflow", "context_reset"]


def test_a_full_context_has_no_forecast(tmp_path):
    log = tmp_path / "sol.log"
    log.write_text("".join(OK.format(size).replace("call", "call model=gpt-4o") for size in (100, 900, 1700)))
    assert read(log).context.full_in_calls
    append(log, OVERFLOW.encode())
    assert read(log).context.full_in_calls is None
