"""The APIs that the scripted provider does not speak, through the tap and through the guard."""

import json
import re
import sys
from pathlib import Path

import pytest

import wire
from tests.wire.guard.running import RunningGuard
from tests.wire.run.running import RUN, output_of, records, wait_for_the_end
from wire.conversations import CONVERSATION_HEADERS, SUBAGENT_HEADERS
from wire.dialects import dialect_for
from wire.tap.python._turnwatch_tap import channel

VERTEX = "/v1/projects/p/locations/us/publishers"
HELLO = [{"role": "user", "content": "Hello"}]
CASES = {
    "ollama": (
        "/api/chat",
        {"model": "toy", "messages": HELLO},
        "{}\n",
        [
            {"model": "toy", "message": {"thinking": "Hm."}, "done": False},
            {"model": "toy", "message": {"content": "Hi."}, "done": False},
            {"model": "toy", "done": True, "done_reason": "stop", "prompt_eval_count": 77, "eval_count": 5},
        ],
    ),
    "interactions": (
        "/v1beta/interactions",
        {"model": "toy", "input": "Hello", "stream": True},
        "data: {}\n\n",
        [
            {"event_type": "step.start", "step": {"type": "thought"}},
            {"event_type": "step.delta", "delta": {"type": "text", "text": "Hi."}},
            {
                "event_type": "interaction.completed",
                "interaction": {"id": "1", "status": "completed", "usage": {"total_input_tokens": 77}},
            },
        ],
    ),
    "gemini on vertex": (
        f"{VERTEX}/google/models/toy:streamGenerateContent?alt=sse",
        {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]},
        "data: {}\n\n",
        [
            {"candidates": [{"content": {"parts": [{"text": "Hm.", "thought": True}]}}]},
            {
                "candidates": [{"content": {"parts": [{"text": "Hi."}]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 77},
            },
        ],
    ),
    "claude on vertex": (
        f"{VERTEX}/anthropic/models/toy:streamRawPredict",
        {"anthropic_version": "vertex-2023-10-16", "messages": HELLO, "stream": True},
        "data: {}\n\n",
        [
            {"type": "message_start", "message": {"usage": {"input_tokens": 77}}},
            {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Hi."}},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
        ],
    ),
}


def sending(form, frames):
    def answer(exchange):
        exchange.begin_stream()
        for frame in frames:
            exchange.send_chunk(form.format(json.dumps(frame)).encode())
        exchange.end_stream()

    return answer


@pytest.mark.parametrize(("path", "body", "form", "frames"), CASES.values(), ids=CASES)
def test_the_tap_sees_a_cut_and_a_whole_reply(provider, path, body, form, frames):
    provider.play([sending(form, frames[:1]), sending(form, frames)])
    script = f"import httpx\nfor _ in 1, 2: httpx.post({provider.url + path!r}, json={body})"
    output_of([*RUN, "--", sys.executable, "-c", script])
    wait_for_the_end()
    assert [one["outcome"] for one in records()] == ["premature_end", "ok"]
    assert (records()[1]["prompt_tokens"], records()[1]["model"]) == (77, "toy")


@pytest.mark.parametrize(("path", "body", "form", "frames"), CASES.values(), ids=CASES)
def test_the_guard_asks_again_and_records_the_same_facts(provider, path, body, form, frames):
    provider.play([sending(form, frames[:1]), sending(form, frames)])
    with RunningGuard(provider.url) as guard:
        assert guard.http.post(path, json=body).text == "".join(
            form.format(json.dumps(one)) for one in frames
        )
        cut, good = guard.records(2)
    assert (cut["outcome"], good["outcome"], good["prompt_tokens"]) == ("premature_end", "ok", 77)
    assert cut["conversation"] == good["conversation"] is not None
    assert good["makeup"]["conversation"] == len("Hello")


def test_the_taps_copy_what_the_recorder_reads():
    source = (Path(wire.__file__).parent / "tap" / "tap.cjs").read_text()
    for name in ("PATH_ENDS", "ID_HEADERS"):
        in_node = re.findall(r"'(.+?)'", re.search(rf"{name} = \[(.+?)\];", source, re.DOTALL)[1])
        assert tuple(in_node) == getattr(channel, name)
    assert channel.ID_HEADERS == CONVERSATION_HEADERS + SUBAGENT_HEADERS
    assert [
        end for end in channel.PATH_ENDS if not dialect_for("POST", f"/v1/anthropic/models/toy{end}")
    ] == []
