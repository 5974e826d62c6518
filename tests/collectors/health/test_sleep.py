"""An agent that says that it sleeps is excused, but not for ever."""

import os
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor

GOOD = "finish_reason=stop prompt_tokens=900 completion_tokens=50"
RAISES = "json.JSONDecodeError: Unterminated string"
WAKE_S = 600


def monitor_of(folder, wakes, asleep, quiet_s):
    """`wakes` has the line of each. The last was `quiet_s` ago."""
    end, path = time.time() - quiet_s, folder / "sol-out.log"
    stamps = (datetime.fromtimestamp(end - WAKE_S * back, UTC) for back in reversed(range(len(wakes))))
    lines = (
        f"{at.isoformat()}: {line}\n"
        for at, wake in zip(stamps, wakes, strict=True)
        for line in (wake, asleep)
    )
    path.write_text("".join(lines))
    os.utime(path, (end, end))
    return Monitor(AgentSpec("sol", logs=(path,), stall_after=1800))


def has_stalled(monitor):
    with closing(monitor):
        while monitor.catch_up():
            pass
        monitor.go_live(time.time())
        return [incident.kind for incident in monitor.view(time.time()).incidents] == ["stall"]


@pytest.mark.parametrize(
    ("later_wakes", "asleep", "quiet_s", "stalls"),
    [
        ([], "Sleeping for 600 seconds", 7200, True),
        ([], "Sleeping for 8h 30m", 7200, False),
        ([], "Sleeping until morning", 7200, False),
        (["no new mail"] * 12, "next wake in 10 min", 60, False),
        ([RAISES] * 12, "next wake in 10 min", 60, True),
        ([RAISES], "Sleeping for 8 hours", 7200, False),
        (["no new mail"] * 11 + [RAISES], "next wake in 10 min", 60, False),
        ([RAISES] * 3 + ["no new mail"] * 9, "next wake in 10 min", 60, False),
        ([], "Sleeping for 1 hour and 59 minutes", 7000, False),
        ([], "Sleeping; next poll in 30s, next wake in 8h", 7200, False),
        ([], "Next run: 1 March", 7200, False),
    ],
)
def test_a_sleep_excuses_only_as_long_as_it_was_said_to_last(tmp_path, later_wakes, asleep, quiet_s, stalls):
    assert has_stalled(monitor_of(tmp_path, [GOOD] * 6 + later_wakes, asleep, quiet_s)) is stalls


def test_a_sleep_is_remembered_over_a_checkpoint(tmp_path):
    with closing(monitor_of(tmp_path, [GOOD] * 6, "Sleeping for 8 hours", 7200)) as first:
        while first.catch_up():
            pass
        saved = first.save()
    second = Monitor(first.spec)
    second.restore(saved)
    assert not has_stalled(second)
