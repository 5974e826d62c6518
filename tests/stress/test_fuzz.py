"""Damage whole files at random and read them as turnwatch does. TURNWATCH_FUZZ=5000 tries more seeds."""

import os
import re
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from random import Random

import pytest

from collectors.discovery.paths import agents_in
from collectors.harnesses.registry import usual_agents
from collectors.monitor import Monitor
from collectors.sources.sqlite import is_sqlite
from tests.collectors.harnesses.scribes import Claude, Codex, Gemini
from tests.collectors.harnesses.test_always_on import FAULTS
from tests.collectors.harnesses.writers.hermes import Hermes
from tests.collectors.harnesses.writers.opencode import Opencode
from tests.collectors.harnesses.writers.pi import OpenClaw, Pi
from tests.support.night import FAILURES, REPLIES, STYLES, Night, add_rows
from turnwatch.report.as_json import event_json, health_json
from turnwatch.report.prose import event_line

SEEDS = range(int(os.environ.get("TURNWATCH_FUZZ", "20")))
STAMPS = (
    "",
    "%Y-%m-%dT%H:%M:%S: ",
    "[%H:%M:%S] ",
    "%b %d %H:%M:%S host sol[1]: ",
    "0|sol  | %d/%m/%Y %H:%M:%S ",
)
VALUES = [
    *(b"null", b"true", b"[]", b"{}", b'""', b"[null]", b'{"a":{}}', b'"\\ud800"', b'"\\u001b[2J"', b"NaN"),
    *(b"-1", b"0", b"99", b"9999", b"1e999", b"0.5", b"9" * 15, b"9" * 30, b"9" * 5000, "²٣".encode()),
    *(b'"0001-01-01T00:00:00+23:59"', b'"9999-12-31T23:59:59Z"', b"[" * 2000, b'{"a":' * 2000),
]
SCRAPS = [
    b"\n",
    b"\n  ",
    b"\r",
    b"\0",
    b"\xff",
    b"\x1b[",
    b'"',
    b"'",
    b"{",
    b"}",
    b"\\",
    b"=",
    b": ",
    b"\xc3",
]
CELLS = [None, "", -1, 2**63 - 1, 1e308, float("inf"), b"\xff\0", "9" * 5000, *(v.decode() for v in VALUES)]
_VALUE = re.compile(rb'\d+|(?<=:) ?(?:"[^"\n]*"|\{[^{}\n]*\}|\[[^\[\]\n]*\])')


def damaged(data, random):
    for _ in range(random.randint(1, 12)):
        at, how = random.randrange(len(data) + 1), random.random()
        if how < 0.65 and (value := _VALUE.search(data, at)):
            data = data[: value.start()] + random.choice(VALUES) + data[value.end() :]
        elif how < 0.85:
            data = data[:at] + random.choice(SCRAPS) + data[at:]
        else:
            data = data[:at] + data[max(at + random.randint(-200, 200), 0) :]
    return data


def night_of(random):
    return Night(random.choices([*REPLIES, *FAILURES], k=8), random.choice(STYLES), random.choice(STAMPS))


def logs(folder, random):
    for log in night_of(random).write(folder).iterdir():
        log.write_bytes(damaged(log.read_bytes(), random))
    return agents_in([folder])


def json_lines(folder, random):
    rows = b"".join(re.findall(rb"\{.*\n", b"".join(Night(["ok", *REPLIES], "json").out)))
    (folder / "journal.jsonl").write_bytes(damaged(rows.replace(b"{", b'{"time": 1773186600, '), random))
    return agents_in([folder])


def cells(folder, random):
    rows = night_of(random).rows
    odd = [[random.choice(CELLS) if random.random() < 0.15 else cell for cell in row] for row in rows]
    add_rows(folder / "journal.db", odd)
    return agents_in([folder])


def pages(folder, random):
    add_rows(folder / "journal.db", night_of(random).rows)
    data = bytearray((folder / "journal.db").read_bytes())
    for _ in range(3):
        data[random.choice((16, 3900, 4096, len(data) - 200)) + random.randrange(190)] = random.randrange(256)
    (folder / "journal.db").write_bytes(data)
    return agents_in([folder])


def transcripts(folder, random):
    steps = random.choices(["prompt", "ok", "tool", "compact"], k=6)
    scribe = random.choice((Claude, Codex, Gemini))(folder).play("prompt", "ok", *steps)
    scribe.unsaved = damaged(scribe.unsaved, random)
    scribe.save()
    return usual_agents()


def always_on(folder, random):
    steps = [*random.choices([*FAULTS, "tool"], k=4), "ok"]
    random.choice((Hermes, Pi, OpenClaw, Opencode))(folder).play("prompt", "ok", *steps).save()
    for file in sorted(folder.rglob("*")):
        if file.suffix in (".jsonl", ".log"):
            file.write_bytes(damaged(file.read_bytes(), random))
        elif is_sqlite(file):
            _damage_cells(file, random)
    return usual_agents()


def _damage_cells(path, random):
    columns = "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
    with closing(sqlite3.connect(path)) as database, database:
        database.create_function("odd", 1, lambda cell: _odd(cell, random))
        for table, column in database.execute(columns).fetchall():
            with suppress(sqlite3.IntegrityError):
                database.execute(f'UPDATE "{table}" SET "{column}" = odd("{column}")')


def _odd(cell, random):
    if isinstance(cell, str) and cell.startswith("{") and random.random() < 0.3:
        return damaged(cell.encode(), random).decode(errors="replace")
    return random.choice(CELLS) if random.random() < 0.04 else cell


def read_and_show(spec):
    with closing(Monitor(spec)) as monitor, closing(Monitor(spec)) as resumed:
        while monitor.catch_up(to_end=True):
            pass
        monitor.go_live(time.time())
        view = monitor.view(time.time())
        if (saved := monitor.save()) is not None:
            resumed.restore(saved)
    assert health_json(view)["verdict"].isprintable()
    for event in view.events:
        assert event_line(view.name, event, None).isprintable()
        assert event_json(view.name, event)["reason"].isprintable()


@pytest.mark.parametrize("write", [logs, json_lines, cells, pages, transcripts, always_on])
def test_damaged_files_can_be_read_shown_and_stored(tmp_path, monkeypatch, write):
    for seed in SEEDS:
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.setenv("HOME", str(folder))
        for spec in write(folder, Random(seed)):
            read_and_show(spec)
        shutil.rmtree(folder)


@pytest.mark.parametrize(
    "line",
    [
        f"model call failed: 400 prompt is too long: 204000 tokens > {'9' * 30} maximum",
        f"reply finish_reason=stop prompt_tokens=5 text_chars={'9' * 30}",
        '{"finish_reason": "\\ud800", "prompt_tokens": 5}',
    ],
    ids=["an endless window", "an endless text", "half a character"],
)
def test_what_the_fuzzing_found_stays_mended(tmp_path, line):
    (tmp_path / "sol-out.log").write_text(f"{line}\n" * 9)
    (spec,) = agents_in([tmp_path])
    read_and_show(spec)
