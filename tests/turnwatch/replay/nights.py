"""Recordings made of events, and one written to disk by a toy agent."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from breaker.settings import BreakerSettings
from collectors.model.events import Event, Evidence, Kind
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView, Status, Verdict
from turnwatch.config.model import AgentConfig
from turnwatch.replay.track import Track

KINDS = {
    ".": Kind.OK,
    "!": Kind.CONTEXT_OVERFLOW,
    "x": Kind.PREMATURE_END,
    "r": Kind.REASONING_ONLY,
    "0": Kind.CONTEXT_RESET,
    "=": Kind.CONTEXT_SAMPLE,
}
OVERFLOW = "Error: 400 prompt is too long: 204118 tokens > 200000 maximum"


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


START = moment("2026-03-10 17:00")


def events_of(script, gap_s=60, start=START):
    """A symbol for each event; with `start=None` they have no times."""
    return [
        Event(
            KINDS[symbol],
            f"event {index}",
            None if start is None else start + index * gap_s,
            index,
            (Evidence("/logs/out.log", f"line {index}", index + 1),),
            prompt_tokens=1000 + index,
        )
        for index, symbol in enumerate(script)
    ]


def track_of(events, name="sol", **settings):
    agent = AgentConfig(AgentSpec(name), BreakerSettings(**settings))
    return Track(agent, events, AgentView(name, Verdict(Status.UNKNOWN, "", "")))


def write_false_reset(folder, reply="I am halfway through the survey of the north field."):
    """Turns 1 to 84 are good; 85 is cut three times and reset at 17:58:20; 86 to 90 are good."""
    folder.mkdir(exist_ok=True)
    lines, rows = [], []

    def call(at, turn, size, finish="stop"):
        stamp = datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        usage = {"prompt_tokens": size, "completion_tokens": 120 if finish else 0, "reasoning_tokens": 536}
        lines.append(json.dumps({"time": stamp, "turn": turn, "finish_reason": finish, **usage}))
        if finish:
            rows.append((turn, stamp, reply if turn == 84 else f"Reply number {turn}.", finish, size, 120))

    reset_at = moment("2026-03-10 17:58:20")
    for turn in range(1, 85):
        call(reset_at - (86 - turn) * 60, turn, 60_000 + turn * 1000)
    for before_s in (30, 20, 10):
        call(reset_at - before_s, 85, 145_000, None)
    lines.append("2026-03-10T17:58:20Z [Turn 85] Model is stuck, emergency context reset executed")
    for turn in range(86, 91):
        call(reset_at + (turn - 85) * 15, turn, 20_000 + turn)
    (folder / "lumen-out.log").write_text("\n".join(lines) + "\n")
    with closing(sqlite3.connect(folder / "journal.db")) as journal, journal:
        journal.execute(
            "create table turns (turn integer, created_at text, text text, finish_reason text, "
            "prompt_tokens integer, completion_tokens integer)"
        )
        journal.executemany("insert into turns values (?, ?, ?, ?, ?, ?)", rows)
    return folder
