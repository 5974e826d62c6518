import os
import time

import msgspec

from collectors.model.call_record import CallRecord
from collectors.model.events import Kind
from collectors.sources.runs import Run
from tests.wire.run.running import events
from turnwatch.places import state_dir
from wire.recorder.store import KEPT_DAYS, Store

DAY_S = 86_400
NO_PROCESS = 2**31 - 2


def store_of(name):
    (folder := state_dir() / "runs" / name).mkdir(parents=True)
    store = Store(folder)
    store.describe(
        Run(name, "node", "/", NO_PROCESS, 1.0, recorder_pid=NO_PROCESS, was_entered=True, has_ended=True)
    )
    return store


def add(store, minute, days_ago=0):
    stamp = f"2026-03-10T17:{minute:02}:00.000+00:00"
    record = CallRecord(ended_at=stamp, started_at=stamp, outcome=Kind.OK, retried=False, api="chat")
    store.add(msgspec.structs.replace(record, prompt_tokens=minute), None)
    os.utime(store.path, (time.time() - days_ago * DAY_S,) * 2)


def test_records_are_rotated_each_day_and_expire():
    store = store_of("sol")
    for minute, days_ago in ((1, KEPT_DAYS + 1), (2, 2), (3, 0)):
        add(store, minute, days_ago)
    assert [one["prompt_tokens"] for one in events()] == [1, 2, 3]
    store.expire(time.time())
    assert [one["prompt_tokens"] for one in events()] == [2, 3]


def test_an_agent_that_has_long_ended_is_forgotten():
    old, new = store_of("old"), store_of("new")
    for path in old.folder.iterdir():
        os.utime(path, (time.time() - (KEPT_DAYS + 1) * DAY_S,) * 2)
    new.expire(time.time())
    assert (old.folder.exists(), new.folder.exists()) == (False, True)


def test_half_a_line_from_a_full_disk_spoils_no_other():
    store = store_of("sol")
    store.path.write_text('{"ended_at": "2026-03')
    add(store, 5)
    assert [one["prompt_tokens"] for one in events()] == [5]
