"""The journal, as turnwatch's own reader sees it."""

import json

import pytest

from tests.support.command import reported, turnwatch
from tests.support.waiting import wait_for
from tests.wire.guard.running import PATHS, RunningGuard

KINDS = {
    "cut_text": "premature_end",
    "think_only": "reasoning_only",
    "exhaust": "reasoning_exhausted",
    "empty": "empty_response",
    "refuse": "refused",
    "truncate": "truncated",
    "tool": "ok",
    "ok": "ok",
    "overflow": "context_overflow",
    "quota": "quota_exhausted",
    "401": "auth_error",
    "429": "rate_limited",
    "500": "provider_error",
    "529": "provider_error",
}


def kinds_in(path):
    return [json.loads(line)["kind"] for line in turnwatch("events", path, "--json").stdout.splitlines()]


@pytest.mark.parametrize("name", ["guard.jsonl", "guard.db"])
def test_every_attempt_is_read_back_as_its_kind_and_none_is_retried(provider, name):
    with RunningGuard(provider.url, journal=name) as guard:
        for dialect in PATHS:
            for step in KINDS:
                provider.play(step)
                guard.ask(dialect)
        guard.stop()
        assert kinds_in(guard.journal) == [*KINDS.values()] * len(PATHS)


@pytest.mark.parametrize("step", ["cut", "think_only", "exhaust", "empty"])
def test_the_very_first_record_needs_no_other_to_be_understood(provider, guard, step):
    provider.play(f"{step},ok")
    guard.ask()
    first = guard.journal.with_name("first.jsonl")
    first.write_text(json.dumps(guard.records(1)[0]) + "\n")
    assert kinds_in(first) == [KINDS.get(step, "premature_end")]


def test_replies_that_are_not_streamed_are_recorded_too(provider, guard):
    provider.play("ok@9000")
    for path in ("/v1/messages", "/v1/chat/completions", "/v1/responses", "/v1/models/toy:generateContent"):
        guard.http.post(path, json={"model": "toy"})
    facts = ("outcome", "text_chars", "has_reasoning", "prompt_tokens", "reasoning_tokens")
    assert [[record[fact] for fact in facts] for record in guard.records(4)] == [
        ["ok", 9, True, 9000, 536]
    ] * 4


def test_an_overflow_keeps_its_sizes(provider, guard):
    provider.play("overflow")
    guard.ask("anthropic")
    (record,) = guard.records(1)
    assert (record["prompt_tokens"], record["context_window"]) == (1_048_900, 1_000_000)


def test_no_key_prompt_or_reply_is_kept_even_when_an_error_quotes_them(provider, guard):
    echo = {"error": {"message": "Incorrect API key provided: dummy-key, for my-prompt"}}
    provider.play(["cut", "ok", lambda exchange: exchange.send_json(401, echo)])
    for _ in range(2):
        guard.http.post(
            PATHS["gemini"] + "&key=dummy-key",
            json={"contents": "my-prompt"},
            headers={"X-Api-Key": "dummy-key"},
        )
    kept = json.dumps(guard.records(3)) + guard.said
    assert [word for word in ("dummy-key", "my-prompt", "All done", "Planning") if word in kept] == []
    assert provider.requests[0].target.endswith("&key=dummy-key")


def test_the_agents_log_and_the_journal_merge_without_doubling(provider, guard, tmp_path):
    provider.play("ok,cut,torn,ok,429,cut*4,ok")
    log = tmp_path / "sol.log"
    with log.open("w") as lines:
        for attempts in (1, 4, 5, 9, 10):
            response, body, _ = guard.ask()
            record = guard.records(attempts)[-1]
            said = f"finish_reason=stop prompt_tokens={record['prompt_tokens']} completion_tokens=556"
            if response.status_code != 200:
                said = f"API error {response.status_code}: {json.loads(body)['error']['message']}"
            print(record["ended_at"], said, file=lines)

    (agent,) = reported(log, guard.journal).values()
    assert agent["counts"] == {"ok": 3, "premature_end": 6, "rate_limited": 1}


@pytest.mark.parametrize("name", ["guard.jsonl", "guard.db"])
def test_the_guard_outlives_a_journal_that_cannot_be_written(provider, tmp_path, name):
    obstacle = tmp_path / name
    obstacle.mkdir()
    provider.play("cut,ok")
    with RunningGuard(provider.url, journal=obstacle) as guard:
        wait_for(lambda: "Cannot write" in guard.said)
        assert b"All done." in guard.ask()[1]
        obstacle.rmdir()
        guard.ask()
        guard.stop()
        assert guard.said.count("Cannot write") == 1
    assert kinds_in(obstacle)[-1] == "ok"
