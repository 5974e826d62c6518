"""A second process reads ahead, and nothing depends on it."""

import gzip
import os
import shutil
import signal
import sys
from contextlib import closing
from random import Random

import pytest

from benchmarks.loads.claude import write_claude
from benchmarks.loads.sets import load
from collectors import scout
from collectors.discovery.paths import agents_in
from collectors.harnesses.registry import found_in
from collectors.monitor import Monitor
from tests.night import START

FORMS = ["pm2", "journal", "claude"]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="scouts are sent on Linux alone")


@pytest.fixture
def scouts(monkeypatch):
    """Each one's process id, and the reports that were taken from it."""
    sent, next_report = {}, scout.Scout.next_report

    def counted(self):
        report = next_report(self)
        sent[self._pid] = sent.get(self._pid, 0) + (report is not None)
        return report

    monkeypatch.setattr(scout.Scout, "next_report", counted)
    monkeypatch.setattr(scout, "WORTH_BYTES", 1 << 20)
    monkeypatch.setattr(scout.os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(scout.threading, "active_count", lambda: 1)
    return sent


def events_in(folder, *, scouted):
    (spec,), events = found_in([folder]).agents or agents_in([folder]), []
    with closing(Monitor(spec, on_settled=events.extend)) as monitor:
        if scouted:
            monitor.send_scouts()
        while monitor.catch_up(to_end=True):
            pass
        return events + monitor.intake.recent


def workload(form, folder):
    """Transcripts come in several sessions only in a large set, so a few small sets are put together."""
    if form != "claude":
        return load(form, 6, folder).folder
    for number in range(4):
        write_claude(folder / str(number), 1_500_000, START + number * 600, Random(number))
        shutil.copytree(folder / str(number), folder / "all", dirs_exist_ok=True)
    return folder / "all"


@pytest.mark.parametrize("form", FORMS)
def test_it_changes_no_event_and_leaves_no_process(tmp_path, scouts, form):
    folder = workload(form, tmp_path)
    assert events_in(folder, scouted=True) == events_in(folder, scouted=False)
    ((pid, reports),) = scouts.items()
    assert reports >= 1
    with pytest.raises(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)


def test_a_gzipped_copy_is_read_by_each_process_for_itself(tmp_path, scouts):
    folder = load("pm2", 6, tmp_path).folder
    log = folder / "logs/agent-out.log"
    data = log.read_bytes()
    middle = data.index(b"\n2026", len(data) // 2) + 1
    log.with_name("agent-out.log.1.gz").write_bytes(gzip.compress(data[:middle], 1))
    log.write_bytes(data[middle:])
    assert events_in(folder, scouted=True) == events_in(folder, scouted=False)
    assert sum(scouts.values()) >= 6


@pytest.mark.parametrize("form", FORMS)
def test_one_that_is_killed_is_done_without(tmp_path, scouts, monkeypatch, form):
    folder, next_report = workload(form, tmp_path), scout.Scout.next_report

    def then_killed(self):
        report = next_report(self)
        if report is not None:
            os.kill(self._pid, signal.SIGKILL)
        return report

    monkeypatch.setattr(scout.Scout, "next_report", then_killed)
    assert events_in(folder, scouted=True) == events_in(folder, scouted=False)


def test_what_it_found_in_a_log_that_has_been_rewritten_since_is_not_used(tmp_path, scouts):
    folder = load("pm2", 3, tmp_path).folder
    log = folder / "logs/agent-out.log"
    (spec,) = agents_in([folder])
    with closing(Monitor(spec)) as monitor:
        monitor.send_scouts()
        (source,) = (one for one in monitor.logs() if one.path == log)
        source._scout._scout._pipe.peek(1)  # its first report is in
        log.write_text("2026-01-07T22:15:44: finish_reason=stop prompt_tokens=77\n" + "chatter\n" * 300_000)
        while monitor.catch_up(to_end=True):
            pass
        assert monitor.intake.story.health.counts["ok"] == 1
