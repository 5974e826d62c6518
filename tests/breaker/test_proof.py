"""Whole logs, written live, with the breaker's own machine behind the reader."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from contextlib import closing

import pytest

from breaker import messages
from breaker.alerts.triggers import Triggers
from breaker.machine import decide as machine
from breaker.machine.state import State
from breaker.machine.strikes import Tally, hear
from breaker.settings import BreakerSettings, Mode
from collectors.health.proof import Doubt
from collectors.model.events import IncidentKind
from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from tests.support.night import append

GOOD = "reply finish_reason=stop prompt_tokens=41100 completion_tokens=120"
HTTP = 'INFO httpx: HTTP Request: POST https://llm.example/v1/messages "HTTP/1.1 {}"'
TITLES = ("Prompt is too long", "context window exceeded on resume", "input is too long for the model")
UNSIZED = "API Error: 400 Your input exceeds the context window of this model."
ORPHAN = "API Error: 400 messages.{}: `tool_use` ids were found without `tool_result` blocks: toolu_0{}"


def too_long(tokens=204_118, lead=""):
    return f"{lead} API Error: 400 prompt is too long: {tokens} tokens > 200000 maximum".strip()


class Watcher:
    """Its clock moves only when it is told to."""

    def __init__(self, folder, journal=None, **settings):
        self.out, self.err = folder / "sol-out.log", folder / "sol-error.log"
        append(self.out, "")
        append(self.err, "")
        self.now = time.time() // 1
        self.settings = BreakerSettings(mode=Mode.ARMED, **settings)
        self.monitor = Monitor(AgentSpec("sol", logs=(folder / "sol-*.log",), journal=journal))
        self.tally, self.triggers = Tally(), Triggers()
        self.decisions, self.alerts = [], []
        self.monitor.catch_up()
        self.monitor.go_live(self.now)

    def close(self):
        self.monitor.close()

    def stamped(self, line, ago_s=0):
        return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(self.now - ago_s))}+00:00: {line}\n"

    def play(self, *lines, to=None, stamps=True, pause_s=20):
        for line in lines:
            append(to or self.out, self.stamped(line) if stamps else f"{line}\n")
            self.wait(pause_s)
        return self

    def wait(self, seconds=20):
        end = self.now + seconds
        for step_s in (0.01, 0.3, 1.6, 1.1, 4.1):
            if self.now + step_s <= end:
                self.now += step_s
                self._look()
        self.now = end

    def _look(self):
        self.monitor.reconfigure(self.monitor.spec)
        self.monitor.poll(self.now)
        news, view = self.monitor.new_events(self.now), self.view
        self.alerts += self.triggers.observe(news, view, self.now)
        self.tally = hear(self.tally, news, self.settings.threshold, self.now, live=True)
        if decision := machine.decide(State(), self.tally, self.settings, view, self.now):
            self.decisions.append(decision)
            self.tally = machine.noted(self.tally, decision, view)
        self.tally = machine.passed(self.tally, view, self.now)

    @property
    def view(self):
        return self.monitor.view(self.now)

    @property
    def trips(self):
        return [one for one in self.decisions if isinstance(one, machine.Trip)]

    @property
    def doubts(self):
        return [one.restraint for one in self.decisions if isinstance(one, machine.Hold)]


@pytest.fixture
def watcher(tmp_path):
    with closing(Watcher(tmp_path)) as watcher:
        yield watcher


WEDGED = {
    "plain": [GOOD, *[too_long()] * 3],
    "growing": [GOOD, too_long(201_000), too_long(203_000), too_long(206_000)],
    "only failures are logged": ["Waking up", too_long()] * 3,
    "numbered wakes": [
        GOOD,
        *(too_long(lead=f"wake {one} failed after {one}00 ms, failures={one}") for one in (1, 2, 3)),
    ],
    "a heartbeat between": [GOOD, *["heartbeat ok", too_long()] * 3],
    "a router between": [GOOD, *[f"[router] {GOOD}", too_long()] * 3],
    "a new id for each run": [GOOD, *(too_long(lead=f"session_id=run-{run}") for run in "abc")],
    "the error as the reply": [GOOD, *["Assistant: Prompt is too long"] * 3],
    "every wake tries two models": [
        GOOD,
        *[too_long(lead=f"model={one}") for one in ("big-1", "small-1") * 3][:5],
    ],
    "a trim that frees nothing": [GOOD, too_long(), *["Trimmed the history, retrying", too_long()] * 2],
    "logged as mere information": [GOOD, *["INFO wake ended: Prompt is too long"] * 3],
    "a retry that did not work": [GOOD, *["Retry was not successful", too_long()] * 3],
    "another service's retry": [GOOD, *["Telegram retry succeeded; falling back to polling", too_long()] * 3],
    "a link to each trace": [GOOD, *(f"{too_long()} (https://traces.example/{one})" for one in "abc")],
    "a function named chat": [f"INFO llm:chat:88 - {GOOD}", *[too_long(lead="ERROR llm:chat:95 -")] * 3],
    "zero counts after each failure": [
        GOOD,
        *["finish=stop prompt_tokens=0 output_tokens=0", too_long()] * 3,
    ],
    "users who share a history": [f"user=kim {GOOD.replace('41', '190')}", *[too_long(lead="user=lee")] * 3],
    "information with words around it": [GOOD, *["INFO Context length exceeded on this turn"] * 3],
    "a stock reply": [GOOD, too_long(), *["Falling back to the stock reply", too_long()] * 2],
    "a fallback that never works": [GOOD, *[too_long(lead="Falling back:")] * 9],
    "one user, and no other": [f"user_id=7 {GOOD}", *[too_long(lead="user_id=7")] * 3],
    "a second round of retries": [GOOD, *(too_long(lead=f"attempt {one}/3:") for one in (1, 2, 3, 1))],
}
IN_DOUBT = {
    Doubt.OTHER_PROMPTS: [GOOD, *(too_long(lead=f"[#{channel}]") for channel in ("art", "dev", "news"))],
    Doubt.SIDE_CALLS: [f"[self] {GOOD}", *[too_long(lead="[proxy]")] * 3],
    Doubt.CURING: [GOOD, too_long(260_000), too_long(230_000), too_long(205_000)],
    Doubt.ONE_ROUND: [GOOD, *(too_long(lead=f"attempt {one}/3:") for one in (1, 2, 3))],
    Doubt.OTHERS_WORK: [f"session=b {GOOD}", too_long(lead="session=a")] * 3,
    Doubt.RECOVERED: [GOOD, *["Retry succeeded", too_long()] * 3],
    Doubt.ANNOUNCED_CURE: [
        GOOD,
        *(f"{UNSIZED}\nTrimmed history to {left} messages" for left in (40, 30, 20)),
    ],
    Doubt.UNSEEN_SUCCESS: ["Posted an answer (412 chars)", too_long()] * 3,
}


@pytest.mark.parametrize("name", WEDGED)
def test_a_proven_loop_trips_on_its_last_failure_and_no_sooner(watcher, name):
    *earlier, last = WEDGED[name]
    assert not watcher.play(*earlier).trips
    (trip,) = watcher.play(last).trips
    assert len(trip.cause.counted) == 3
    assert messages.proven(trip.cause).count("sol-out.log:") == 3


@pytest.mark.parametrize("doubt", IN_DOUBT, ids=lambda doubt: doubt.name)
def test_in_doubt_it_says_suspected_and_warns_once(watcher, doubt):
    watcher.play(*IN_DOUBT[doubt])
    assert (watcher.trips, watcher.doubts) == ([], [doubt])
    assert watcher.view.verdict.headline.startswith("Suspected death loop")
    (alert,) = watcher.alerts
    assert (alert.level, alert.title) == ("warning", "Suspected death loop")
    said = messages.held(watcher.decisions[0], None)
    assert all(doubt.why in text for text in (alert.body, said))
    assert doubt.remedy in alert.advice
    assert "Counted:" in said


@pytest.mark.parametrize(
    "lines",
    [
        [too_long(lead=f"[subagent {number}]") for number in range(3)],
        [too_long(lead="[summarizer]")] * 3,
        [too_long(lead=f"chat_id={number}") for number in range(3)],
        [f"Labelled #{number}: Error: {title}" for number, title in enumerate(TITLES)],
        ["RateLimitError: Error code: 429 - rate limit reached\ntoo many tokens, cooling off"] * 3,
        ["Error code: 400 - Your credit balance is too low\nIs the context window exceeded? Try /clear"] * 3,
        [too_long(lead=f"scene {number}:") for number in range(3)],
        ["usage: in=900 out=41", too_long()] * 4,
        ["index failed: prompt is too long: 9000 tokens > 8192 maximum"] * 3,
        ["INFO checking for context overflow"] * 3,
        ['INFO health {"context_length_exceeded": false}'] * 3,
        ['INFO health {"lastError": {"message": "Prompt is too long"}}'] * 3,
        [f"Could not summarise https://{site}.example/x: {UNSIZED}" for site in "abc"],
        [too_long(lead=f"{model} failed:") for model in ("gpt-4o-mini", "gpt-4o", "gpt-4-turbo")],
        [too_long(lead="Provider failed, falling back:")] * 3,
        [too_long(), too_long(), f"{too_long()}\nPruned 30 old messages"],
        [f"[chat 5] {GOOD}", *[too_long(lead="[chat 7]")] * 3],
        [f"userId=kim {GOOD}", *[too_long(lead="userId=lee")] * 3],
        [
            f"finish=length prompt_tokens=900 output_tokens={n} reasoning_tokens={n}"
            for n in (1024, 2048, 4096)
        ],
        ["I have read that the prompt is too long for some."] * 3,
        ["heartbeat last_error='Prompt is too long'"] * 3,
    ],
)
def test_what_is_not_the_conversation_s_failure_is_no_strike(watcher, lines):
    assert not watcher.play(GOOD, *lines).trips


@pytest.mark.parametrize(
    ("field", "values", "trips"),
    [
        ("user_id", (7, 8, 9), False),
        ("job", "abc", False),
        ("user", ("see a.md", "and b.md", "or not"), True),
    ],
)
def test_a_journal_s_fields_say_whose_failures_they_are(tmp_path, field, values, trips):
    with closing(Watcher(tmp_path, journal=(journal := tmp_path / "turns.jsonl"))) as watcher:
        rows = (json.dumps({field: value, "model": "toy", "error": UNSIZED}) for value in values)
        watcher.play(GOOD).play(*rows, to=journal, stamps=False)
        assert bool(watcher.trips) is trips


@pytest.mark.parametrize(("quiet_s", "new_failures"), [(0, 1), (86_400, 3)])
def test_failures_in_a_long_quiet_log_without_stamps_prove_nothing(tmp_path, quiet_s, new_failures):
    append(tmp_path / "sol-out.log", f"{GOOD}\n" * 5)
    append(errors := tmp_path / "sol-error.log", f"{too_long()}\n" * 4)
    os.utime(errors, (time.time() - quiet_s,) * 2)
    with closing(Watcher(tmp_path)) as watcher:
        watcher.tally = hear(watcher.tally, watcher.view.events, 3, watcher.now, live=False)
        for _ in range(new_failures):
            assert not watcher.trips
            watcher.play(too_long(), to=errors, stamps=False)
        assert watcher.trips


@pytest.mark.parametrize(("more", "doubts"), [("", [Doubt.UNSEEN_REASONING]), (" tool_calls=0", [])])
def test_replies_that_only_lack_text_prove_no_reasoning_loop(watcher, more, doubts):
    watcher.play(GOOD, *[f"{GOOD} content=None{more}"] * 3)
    assert (watcher.doubts, bool(watcher.trips)) == (doubts, not doubts)


def test_a_reset_that_cannot_help_is_not_made(watcher):
    error = "maximum context length is 4097 tokens. However, you requested 4113 tokens (17 in the messages, 4096 in the completion)"  # noqa: E501
    assert watcher.play(GOOD, *[f"call failed: {error}"] * 3).doubts == [Doubt.ALLOWANCE]


def test_a_helper_that_fails_and_fails_is_not_passed_over(watcher):
    assert not watcher.play(GOOD, *[too_long(lead="[summarizer]")] * 5).alerts
    assert [alert.title for alert in watcher.play(too_long(lead="[summarizer]")).alerts] == [
        "Suspected death loop"
    ]


def test_overflows_in_chat_after_chat_are_not_passed_over(watcher):
    watcher.play(GOOD, *(too_long(lead=f"chat_id={number}") for number in range(5)))
    assert [alert.title for alert in watcher.alerts] == ["Suspected death loop"]


def test_a_harness_that_trims_and_logs_no_success_is_left_alone(watcher):
    assert watcher.play(*[f"{too_long()}\npopped 4 old messages"] * 4).doubts == [Doubt.UNSEEN_SUCCESS]


def test_work_in_the_other_log_counts_as_work(watcher):
    for _ in range(3):
        watcher.play("Posted an answer (412 chars)").play(too_long(), to=watcher.err)
    assert watcher.doubts == [Doubt.UNSEEN_SUCCESS]


def test_an_error_whose_words_follow_its_status_is_one_strike(watcher):
    watcher.play(HTTP.format("200 OK"))
    for _ in range(3):
        assert not watcher.trips
        watcher.play(HTTP.format("400 Bad Request"), pause_s=4).play(too_long(lead="ERROR app:"))
    assert len(watcher.trips) == 1


def test_a_clock_that_is_set_back_does_not_hide_a_loop(watcher):
    watcher.play(GOOD)
    watcher.now -= 300
    assert watcher.play(*[too_long()] * 3, to=watcher.err).trips
    assert [alert.title for alert in watcher.alerts] == ["Death loop"]


@pytest.mark.parametrize("stream", ["out", "err"])
@pytest.mark.parametrize("age_s", [100, 1800])
def test_errors_from_before_the_last_good_call_are_no_strikes(watcher, stream, age_s):
    watcher.play(GOOD)
    append(
        getattr(watcher, stream),
        "".join(watcher.stamped(too_long(), age_s + back) for back in (225, 150, 75, 0)),
    )
    watcher.wait()
    assert not watcher.decisions
    assert not watcher.alerts


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who writes to a file")
@pytest.mark.parametrize(("flags", "doubts"), [([], [Doubt.BUFFERED]), (["-u"], [])])
def test_good_calls_may_be_waiting_in_python_s_buffer(watcher, flags, doubts):
    watcher.play("starting", pause_s=5)
    with watcher.out.open("ab") as out:
        command = [sys.executable, *flags, "-c", "import sys; sys.stdin.read()"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, env={}):
            watcher.play(*[too_long()] * 3, to=watcher.err)
            assert (watcher.doubts, bool(watcher.trips)) == (doubts, not doubts)
            assert (watcher.out in watcher.monitor.logs_held_back()) is bool(doubts)


@pytest.mark.parametrize("is_wanted", [False, True])
def test_a_poisoned_session_is_named_and_trips_only_if_asked(tmp_path, is_wanted):
    settings = {"trips_on": frozenset({IncidentKind.POISONED_SESSION})} if is_wanted else {}
    with closing(Watcher(tmp_path, **settings)) as watcher:
        watcher.play(GOOD, *(ORPHAN.format(number, number) for number in range(3)))
        assert bool(watcher.trips) is is_wanted
        (alert,) = watcher.alerts
        assert alert.title == "Poisoned session"
        assert "ids were found without" in alert.body


def replace_with(path, data):
    (spare := path.with_name("spare")).write_bytes(data)
    spare.replace(path)


def rotate(path):
    copy = path.with_name(f"{path.name}.1")
    if copy.exists():
        copy.replace(path.with_name(f"{path.name}.2"))
    shutil.copy(path, copy)
    path.write_bytes(b"")


def last_lines(path, count):
    return b"".join(path.read_bytes().splitlines(keepends=True)[-count:])


CHORES = {
    "trim": lambda path, chance: replace_with(path, last_lines(path, chance.randint(1, 6))),
    "trim in place": lambda path, chance: path.write_bytes(last_lines(path, chance.randint(2, 6))),
    "edit": lambda path, _: replace_with(path, path.read_bytes().replace(b"API", b"the API", 2)),
    "copy back": lambda path, _: replace_with(path, path.read_bytes()),
    "rotate": lambda path, _: rotate(path),
    "copy into the glob": lambda path, chance: shutil.copy(
        path, path.with_name(f"sol-{chance.random()}.log")
    ),
    "flush": lambda path, _: path.write_bytes(b""),
}
NEEDS_STAMPS = {
    "append to itself": lambda path, _: append(path, path.read_bytes()),
}


@pytest.mark.parametrize("seed", range(40))
def test_no_chore_on_a_log_causes_a_reset_or_doubles_an_event(tmp_path, seed):
    chance, stamps = random.Random(seed), seed % 4 > 0
    chores = CHORES | NEEDS_STAMPS if stamps else CHORES
    with closing(Watcher(tmp_path, threshold=5)) as watcher:
        watcher.play(GOOD, stamps=stamps).play(*[too_long()] * 4, to=watcher.err, stamps=stamps)
        good, done = 1, []
        for _ in range(6):
            if chance.random() < 0.4:
                good += 1
                watcher.play(GOOD.replace("120", str(120 + good)), stamps=stamps)
            done.append((chance.choice(sorted(chores)), chance.choice([watcher.out, watcher.err])))
            chores[done[-1][0]](done[-1][1], chance)
            watcher.wait()
        assert watcher.view.counts == {"ok": good, "context_overflow": 4}, done
        assert not watcher.decisions


@pytest.mark.parametrize("has_calls", [True, False])
@pytest.mark.parametrize("how", ["over it", "appended", "into the glob", "beside it"])
def test_an_old_log_that_ends_in_a_loop_is_no_news(watcher, how, has_calls):
    watcher.play(*[GOOD] * 2 * has_calls)
    old = "".join(watcher.stamped(too_long(), 20 * 86_400 - 75 * wake) for wake in range(4))
    if how == "over it":
        watcher.out.write_text(old)
    elif how == "appended":
        append(watcher.out, old)
    elif how == "into the glob":
        watcher.out.with_name("sol-old.log").write_text(old)
    else:
        watcher.out.with_name("sol-out.log.1").write_text(old)
        watcher.out.write_text("")
    watcher.wait()
    assert not watcher.decisions
    assert not (has_calls and watcher.alerts)
