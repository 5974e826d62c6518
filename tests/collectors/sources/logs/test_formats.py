"""One false reset, in every way that it can be written down."""

import json
import os
from datetime import UTC, datetime

import pytest

from collectors.discovery.paths import agents_in
from tests.support.night import START, STYLES, Night, incidents, kinds, read, read_spec

STEPS = [
    "ok",
    "ok",
    "premature_end",
    "premature_end",
    "premature_end",
    "context_reset",
    "ok",
    "rate_limited",
    "ok",
]
STAMPS = [
    "",
    "%Y-%m-%dT%H:%M:%S: ",
    "%Y-%m-%d %H:%M:%S.000 +00:00: ",
    "%Y-%m-%d %H:%M +00:00: ",
    "%d.%m.%Y %H:%M:%S: ",
    "%m/%d/%Y, %I:%M:%S %p: ",
    "%H:%M:%S: ",
    "%Y-%m-%dT%H:%M:%S.000000000Z ",
    "%b %d %H:%M:%S pi node[812]: ",
]


def assert_is_the_night(view):
    assert kinds(view) == STEPS
    assert incidents(view) == ["false_reset"]
    assert view.context.tokens == 9009


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize("style", STYLES)
def test_every_prefix_and_syntax_gives_the_same_events(tmp_path, style, stamp):
    folder = Night(STEPS, style, stamp, pause_s=130).write(tmp_path / "logs")
    for log in folder.iterdir():
        os.utime(log, (START + 3000, START + 3000))
    assert_is_the_night(read(folder))


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.decode().encode("latin-1", errors="replace"),
        lambda data: b"\xef\xbb\xbf" + data.rstrip(b"\n"),
        lambda data: b"My agent's log\n\n" + data.replace(b"\n", b"\n\n"),
        lambda data: b"".join(b"\x1b[32m" + line + b"\x1b[0m\n" for line in data.splitlines()),
        bytes.upper,
        lambda data: data.replace(b"\n", b"\r"),
    ],
    ids=["crlf", "utf-16", "latin-1", "bom", "title", "colours", "capitals", "cr"],
)
@pytest.mark.parametrize("style", ["object", "pairs"])
def test_files_as_people_save_them_give_the_same_events(tmp_path, style, saved):
    folder = Night(STEPS, style).write(tmp_path / "my agént")
    for log in folder.iterdir():
        log.write_bytes(saved(log.read_bytes()))
    assert_is_the_night(read(folder))


def test_a_call_in_three_logs_and_a_journal_is_one_event(tmp_path):
    night = Night(STEPS, "object")
    folder = night.write(tmp_path / "logs", journal=True)
    (folder / "sol.log").write_bytes(b"".join(sorted(night.out + night.err, key=lambda text: text[:19])))
    view = read(folder)
    assert_is_the_night(view)
    places = {evidence.path.rpartition("/")[2] for evidence in view.events[2].evidence}
    assert places == {"sol.log", "sol-out.log", "sol-error.log", "journal.db"}


def test_evidence_points_at_the_line(tmp_path):
    folder = Night(STEPS, "object").write(tmp_path / "logs")
    evidence = read(folder).events[2].evidence[0]
    assert (folder / "sol-out.log").read_text().split("\n")[evidence.line - 1].endswith("reply {")
    assert "finishReason: undefined" in evidence.text


def test_a_log_in_local_time_is_aligned_with_a_journal_in_utc(tmp_path):
    night = Night(STEPS, stamp="%Y-%m-%dT%H:%M:%S: ")
    night.rows = [(turn, when + 5.5 * 3600, *rest) for turn, when, *rest in night.rows]
    view = read(night.write(tmp_path / "logs", journal=True))
    assert_is_the_night(view)
    assert view.events[5].time == START + 6 * 45 + 5.5 * 3600


def test_stamps_with_no_date_cross_midnight_and_take_the_date_of_the_file(tmp_path):
    folder = Night(STEPS, stamp="%H:%M:%S: ", pause_s=130).write(tmp_path / "logs")
    os.utime(folder / "sol-out.log", (START + 9 * 130, START + 9 * 130))
    os.utime(folder / "sol-error.log", (START + 8 * 130, START + 8 * 130))
    assert [event.time for event in read(folder).events] == [START + turn * 130 for turn in range(1, 10)]


def test_the_hour_that_repeats_keeps_its_order(tmp_path):
    log = tmp_path / "sol.log"
    log.write_text("".join(f"2026-10-25T02:{minute}:00: wake ok\n" for minute in ("40", "55", "10", "25")))
    (spec,) = agents_in([log])
    view = read_spec(type(spec)("sol", logs=spec.logs, timezone="Europe/Berlin"))
    times = [datetime.fromtimestamp(event.time, UTC).strftime("%H:%M") for event in view.events]
    assert times == ["00:40", "00:55", "01:10", "01:25"]


def test_pm2s_json_records_are_joined_and_split_into_lines(tmp_path):
    night = Night(STEPS, "object", stamp="")
    for name, kind, chunks in (("sol-out.log", "out", night.out), ("sol-error.log", "err", night.err)):
        records = [
            {"message": chunk.decode(), "type": kind, "process_id": 0, "app_name": "sol"} for chunk in chunks
        ]
        (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    assert_is_the_night(read(tmp_path))


def test_saved_pm2_logs_are_parted_by_app_and_put_in_order(tmp_path):
    def shown(prefix, chunks):
        return b"".join(prefix + line + b"\n" for chunk in chunks for line in chunk.splitlines())

    night = Night(STEPS, "object")
    (tmp_path / "saved.txt").write_bytes(
        b"[TAILING] Tailing last 99 lines for [all] processes\n"
        + b"/home/dev/.pm2/logs/night-owl-agent-error.log last 99 lines:\n"
        + shown(b"0|night-ow | ", night.err)
        + b"\n/home/dev/.pm2/logs/night-owl-agent-out.log last 99 lines:\n"
        + shown(b"0|night-ow | ", night.out[:-1])
        + b"\n1|other  | 2026-03-10T23:55:00: wake ok\n"
        + shown(b"0|night-owl-agent  | ", night.out[-1:])
    )
    views = {spec.name: read_spec(spec) for spec in agents_in([tmp_path / "saved.txt"])}
    assert_is_the_night(views["night-owl-agent"])
    assert kinds(views["other"]) == ["ok"]


def test_a_chained_traceback_and_its_log_lines_are_one_call(tmp_path):
    failure = (
        '2026-03-10 17:00:0{0},100 INFO httpx: HTTP Request: POST https://llm.example/v1/messages "HTTP/1.1 200 OK"\n'
        "2026-03-10 17:00:0{0},900 ERROR agent: the model call failed\n"
        'Traceback (most recent call last):\n  File "a.py", line 1, in ask\n    raise RateLimitError("x")\n'
        "httpcore.RemoteProtocolError: peer closed connection without sending complete message body\n\n"
        "The above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "a.py", line 9, in <module>\n    ask()\n'
        "anthropic.APIConnectionError: Connection error.\n"
    )
    (tmp_path / "sol.log").write_text(failure.format(1) + failure.format(2))
    assert kinds(read(tmp_path)) == ["premature_end"] * 2


def test_unstamped_lines_under_a_quote_are_part_of_it(tmp_path):
    (tmp_path / "sol.log").write_text(
        "2026-03-10 17:00:00,000 INFO wake ok\n"
        "2026-03-10 17:00:01,000 INFO tool result: the old log said\n"
        "API Error: 529 Overloaded\nPrompt is too long\n"
    )
    assert kinds(read(tmp_path)) == ["ok"]


def test_only_the_exits_that_nobody_asked_for_count(tmp_path):
    lines = [
        "App [my sol:0] online",
        "Stopping app:my sol id:0",
        "App [my sol:0] exited with code [0] via signal [SIGINT]",
        "App [web:1] exited with code [1] via signal [SIGINT]",
        "App [my sol:0] exited with code [0] via signal [SIGKILL]",
        "[PM2][WORKER] Process 0 restarted because it exceeds --max-memory-restart value",
        "Stopping app:my sol id:0",
        "App [my sol:0] exited with code [0] via signal [SIGINT]",
        "App [my sol:0] exited with code [1] via signal [SIGINT]",
    ]
    stamped = (f"2026-03-10T17:00:{second:02}: PM2 log: {line}\n" for second, line in enumerate(lines))
    (tmp_path / "pm2.log").write_text("".join(stamped))
    (tmp_path / "my-sol-error.log").write_text("2026-03-10T17:00:07: KeyError: 'body'\n")
    view = read(tmp_path)
    assert view.name == "my sol"
    assert [event.reason for event in view.events] == [
        "killed by SIGKILL",
        "PM2 restarted it for going over its memory limit",
        "exited unasked with code 1",
    ]
    assert view.incidents[0].summary.endswith("Last error: KeyError: 'body'")


@pytest.mark.parametrize(("second", "calls_after"), [(30, []), (31, ["premature_end"])])
def test_a_reply_that_its_warning_and_reset_overtook_is_one_call(tmp_path, second, calls_after):
    cut = "reply turn=7 finish_reason=None prompt_tokens=900 reasoning_tokens=50 text_chars=0"
    warning = "[turn 7] warning: the model spent all its tokens on reasoning"
    lines = [(0, "reply turn=6 finish_reason=stop prompt_tokens=800 text_chars=9")]
    lines += [(10, cut), (10, warning), (20, cut), (20, warning)]
    lines += [(30, warning), (30, "the model is stuck, context reset"), (second, cut)]
    log = tmp_path / "sol.log"
    log.write_text("".join(f"2026-03-10T17:57:{at:02}: {line}\n" for at, line in lines))
    found = kinds(read(log))
    assert found[:3] + found[4:] == ["ok", "premature_end", "premature_end", "context_reset", *calls_after]
    assert (found[3] == "premature_end") == (not calls_after)


@pytest.mark.parametrize("copied_after_days", [0, 4, 400])
def test_a_copied_log_with_no_dates_takes_the_days_of_the_journal(tmp_path, copied_after_days):
    night = Night(["ok", "rate_limited", "context_overflow", "rate_limited"], stamp="%H:%M:%S: ")
    night.out = []
    folder = night.write(tmp_path / "logs", journal=True)
    os.utime(folder / "sol-error.log", (START + 3000 + copied_after_days * 86_400,) * 2)
    assert [(event.time, len(event.evidence)) for event in read(folder).events] == [
        (START + 45, 1),
        (START + 90, 2),
        (START + 135, 2),
        (START + 180, 2),
    ]
