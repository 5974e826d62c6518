import json
import logging
import os
import ssl
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest
import trustme
from msgspec.structs import replace

from breaker.alerts.notice import Notice
from breaker.alerts.outbox import Outbox, send_test
from breaker.alerts.queue import KEEP_WAITING_S, MAX_WAITING, AlertQueue, QueuedAlert
from breaker.alerts.sender import Pace
from breaker.settings import AlertTarget, Secret
from tests.support.waiting import wait_for
from tests.support.webhook_server import TOKEN, Answer, WebhookServer

QUICK = Pace(first_retry_s=0.02, idle_s=0.05)
SENDER = """
import resource, sys, time
from pathlib import Path
from breaker.alerts.notice import Notice
from breaker.alerts.outbox import Outbox
from breaker.settings import AlertTarget, Secret

url, state, count, disk = sys.argv[1:]
if disk == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
outbox = Outbox([AlertTarget("webhook", Secret(url))], Path(state))
outbox.start()
for number in range(int(count)):
    outbox.send(Notice("sol", str(number), "critical", str(number), "Body."), wait_s=30)
outbox.stop()
print(outbox.problems())
"""


def notice(title, **fields):
    return replace(Notice("sol", title, "critical", title, "Body."), **fields)


def target(server, kind="webhook"):
    return AlertTarget(kind, Secret(server.url))


def python(code):
    return AlertTarget("run", argv=(sys.executable, "-c", code), cwd=Path.cwd())


def titles(server):
    return [request.json["title"] for request in server.requests]


@pytest.fixture
def server():
    with WebhookServer() as running:
        yield running


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start(state):
    started = []

    def start_outbox(*targets, pace=QUICK):
        started.append(Outbox(targets, state, pace))
        started[-1].start()
        return started[-1]

    yield start_outbox
    for outbox in started:
        outbox.stop()


@pytest.fixture
def spawn(server, state):
    processes = []

    def spawn_sender(count, disk="fine"):
        argv = [sys.executable, "-B", "-c", SENDER, server.url, state, str(count), disk]
        processes.append(
            subprocess.Popen(argv, cwd=Path(__file__).parents[3], stdout=subprocess.PIPE, text=True)
        )
        return processes[-1]

    yield spawn_sender
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


def test_send_waits_for_the_first_attempt_at_every_target(server, start):
    with_token = replace(target(server), headers=(("Authorization", Secret("Bearer abc")),))
    outbox = start(with_token, *(target(server, kind) for kind in ("discord", "slack", "ntfy")))
    outbox.send(notice("Death loop"), wait_s=30)
    assert [b"Death loop" in request.body for request in server.requests] == [True] * 4
    assert [request.headers["Authorization"] for request in server.requests].count("Bearer abc") == 1
    assert outbox.problems() == []


def test_with_no_targets_nothing_is_stored(start, state):
    start().send(notice("a"), wait_s=30)
    assert not state.exists()


def test_failures_are_retried_in_order(server, start):
    server.cue(Answer(500), Answer(503))
    outbox = start(target(server))
    outbox.send(notice("a"))
    outbox.send(notice("b"))
    server.wait_for(4)
    assert titles(server) == ["a", "a", "a", "b"]
    wait_for(lambda: not outbox.problems())


@pytest.mark.parametrize(
    "answer",
    [
        lambda: Answer(429, '{"retry_after": 0.6}'),
        lambda: Answer(429, "[]", {"Retry-After": "0.6"}),
        lambda: Answer(503, "", {"Retry-After": formatdate(time.time() + 2, usegmt=True)}),
    ],
)
def test_retry_after_binds_new_alerts_and_the_next_start(server, start, answer):
    server.cue(answer())
    first = start(target(server))
    first.send(notice("a"), wait_s=30)
    first.stop()
    start(target(server)).send(notice("b"))
    refused, retried, _ = server.wait_for(3)
    assert retried.time - refused.time >= 0.6


def test_a_deleted_webhook_is_reported_and_left_alone_until_the_next_start(server, start):
    server.cue(Answer(404))
    outbox = start(target(server))
    for title in "abc":
        outbox.send(notice(title), wait_s=30)
    assert titles(server) == ["a"]
    assert "HTTP 404" in outbox.problems()[0]
    outbox.stop()
    start(target(server))
    server.wait_for(4)
    assert titles(server) == ["a", "a", "b", "c"]


def test_a_rejected_alert_is_reported_and_does_not_block_the_next(server, start):
    server.cue(Answer(400))
    outbox = start(target(server))
    outbox.send(notice("a"))
    outbox.send(notice("b"), wait_s=30)
    assert titles(server) == ["a", "b"]
    assert outbox.problems()[0].startswith("Dropped one alert to webhook (127.0.0.1): HTTP 400")


def test_a_new_alert_cuts_a_long_back_off_short(server, start):
    server.cue(Answer(500))
    outbox = start(target(server), pace=Pace(first_retry_s=900))
    outbox.send(notice("a"), wait_s=30)
    outbox.send(notice("b"), wait_s=30)
    assert titles(server) == ["a", "a", "b"]


def test_a_key_is_delivered_once_for_each_agent_even_after_a_restart(server, start):
    for _ in range(2):
        outbox = start(target(server))
        outbox.send(notice("a"), wait_s=30)
        outbox.send(notice("a", agent="wren"), wait_s=30)
        outbox.stop()
    assert [request.json["agent"] for request in server.requests] == ["sol", "wren"]


def test_two_processes_deliver_once_between_them(server, spawn):
    senders = [spawn(20), spawn(20)]
    assert [sender.wait() for sender in senders] == [0, 0]
    assert titles(server) == [str(number) for number in range(20)]


def test_what_a_killed_process_left_is_delivered_by_another(server, spawn, start):
    server.cue(Answer(hang=True))
    sender = spawn(1)
    server.wait_for(1)
    start(target(server))
    sender.kill()
    first, second = server.wait_for(2)
    assert first.json["id"] == second.json["id"]


def test_a_full_disk_is_reported_and_alerts_still_go_out_once(server, spawn):
    assert "sent from memory" in spawn(3, "full").communicate()[0]
    assert titles(server) == ["0", "1", "2"]


def test_alerts_held_in_memory_are_stored_when_the_disk_is_back(server, start, state):
    state.write_text("in the way")
    server.cue(Answer(404))
    outbox = start(target(server))
    outbox.send(notice("a"), wait_s=30)
    assert len(outbox.problems()) == 2
    state.unlink()
    wait_for(lambda: len(outbox.problems()) == 1)
    outbox.stop()
    start(target(server))
    assert len(server.wait_for(2)) == 2


def test_a_damaged_queue_does_not_stop_new_alerts(server, start, state):
    Outbox([target(server)], state).send(notice("a"))
    next(state.rglob("*.json")).write_bytes(b'{"waiting": [\xff')
    start(target(server)).send(notice("b"), wait_s=30)
    assert titles(server) == ["b"]


def test_a_hanging_target_holds_up_no_other_target_nor_send_nor_stop(server, start):
    with WebhookServer() as hanging:
        hanging.usual = Answer(hang=True)
        outbox = start(target(hanging), target(server), pace=Pace(deadline_s=3600))
        outbox.send(notice("a"), wait_s=0.1)
        outbox.send(notice("b"))
        server.wait_for(2)
        hanging.wait_for(1)
        outbox.stop()
        hanging.usual = Answer()
        start(target(hanging))
        hanging.wait_for(3)
        assert titles(hanging) == ["a", "a", "b"]


def test_an_answer_that_trickles_in_meets_the_deadline(server, start):
    server.usual = Answer(hang=True)
    outbox = start(target(server), pace=Pace(deadline_s=0.3))
    outbox.send(notice("a"), wait_s=30)
    assert outbox.problems() == ["Alerts to webhook (127.0.0.1) are waiting: no answer in time."]


def test_the_url_reaches_no_log_message_or_file(server, start, state, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    server.usual = Answer(403, f"no such hook: {server.url}")
    outbox = start(target(server))
    outbox.send(notice("Crash loop", body=f"Last error: POST {server.url} failed"), wait_s=30)
    files = [path for path in state.rglob("*") if path.is_file()]
    stored = "".join(f"{path}{path.read_text()}" for path in files)
    assert "Last error" in stored
    assert (
        TOKEN
        not in f"{stored}{outbox.problems()}{send_test([target(server)])}{caplog.text}{capfd.readouterr()}"
    )
    assert {path.stat().st_mode & 0o077 for path in files} == {0}


def test_a_loopback_target_ignores_the_proxy(server, monkeypatch):
    with WebhookServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert send_test([target(server)]) == [("webhook (127.0.0.1)", None)]
        assert (len(server.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize(
    "others", [{"ALL_PROXY": "socks4://127.0.0.1:9"}, {"NO_PROXY": "fe80::/10,[::1],.corp.invalid"}]
)
def test_proxy_settings_that_a_target_does_not_need_are_not_in_its_way(server, monkeypatch, others):
    for name, value in {"HTTP_PROXY": server.url.partition("/hook")[0], **others}.items():
        monkeypatch.setenv(name, value)
    remote = AlertTarget("webhook", Secret("http://hooks.invalid/alerts"))
    assert send_test([remote]) == [("webhook (hooks.invalid)", None)]
    assert len(server.requests) == 1


def test_discord_is_told_who_asks_and_a_refusal_names_forums(server):
    server.usual = Answer(400)
    assert "thread_id" in send_test([target(server, "discord")])[0][1]
    assert server.requests[0].headers["User-Agent"].startswith("DiscordBot (")


def test_a_ca_of_ones_own_is_trusted_on_loopback_too(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with WebhookServer(context) as server:
        assert "SSL_CERT_FILE" in send_test([target(server)])[0][1]
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert send_test([target(server)])[0][1] is None


def test_a_command_gets_the_alert_as_json_and_as_variables(start):
    code = "import os, sys; open('got', 'w').write(sys.stdin.read() + os.environ['TURNWATCH_BODY'])"
    start(python(code)).send(notice("a", body="$(touch planted); `x`\0", tokens=5), wait_s=30)
    line, variable = Path("got").read_text().split("\n")
    assert (json.loads(line)["tokens"], variable) == (5, "$(touch planted); `x`")
    assert not Path("planted").exists()


def test_a_command_that_hangs_is_ended(start):
    code = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    outbox = start(python(code), pace=Pace(deadline_s=3600))
    outbox.send(notice("a"))
    pid = int(wait_for(lambda: Path("pid").exists() and Path("pid").read_text()))
    outbox.stop()

    def is_gone():
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return True

    assert wait_for(is_gone)


def test_a_test_alert_reports_on_each_target(server):
    with WebhookServer() as closed:
        unreachable = target(closed, "slack")
    missing = AlertTarget("run", argv=("./missing",))
    results = send_test([target(server, "slack"), unreachable, missing, python("exit(3)")])
    assert results[:2] == [
        ("Slack (127.0.0.1) no. 1", None),
        ("Slack (127.0.0.1) no. 2", "could not connect"),
    ]
    assert "could not start it" in results[2][1]
    assert results[3][1] == "it exited with status 3"


def test_a_witnessed_notice_repeats_only_one_of_the_same_moment():
    queue = AlertQueue()
    for moment, witnessed in ((0, True), (2, True), (500, False), (600, True)):
        queue.add(QueuedAlert(notice("a", witnessed=witnessed), moment))
    assert [alert.time for alert in queue.waiting] == [0, 600]


def test_a_queue_gives_up_its_oldest_when_too_long_or_too_old():
    queue = AlertQueue()
    for number in range(MAX_WAITING + 1):
        queue.add(QueuedAlert(notice(str(number)), number))
    assert queue.overdue(1000) == queue.waiting[:1]
    assert queue.overdue(KEEP_WAITING_S + 3) == queue.waiting[:3]
