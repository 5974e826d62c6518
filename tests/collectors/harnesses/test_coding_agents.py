import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collectors.harnesses.registry import found_in, harness_of, usual_agents
from collectors.model.events import FAILED, IncidentKind, Kind
from collectors.model.views import SourceState
from tests.collectors.harnesses.scribes import (
    SECRET,
    TEXT,
    THINKING,
    Claude,
    Codex,
    Gemini,
    Watch,
    kinds,
    read,
    tool_use,
)

each_harness = pytest.mark.parametrize("scribe", [Claude, Codex, Gemini])


@pytest.mark.parametrize("scribe", [Claude, Codex])
def test_each_ending_is_told_from_the_others(home, scribe):
    scribe(home).play("prompt", "tool", "cut", "think_only", "compact", "ok", "prompt", "interrupt").save()
    assert kinds(read()) == ["ok", "premature_end", "reasoning_only", "compaction", "ok", "cancelled"]


@each_harness
def test_overflows_are_a_death_loop_and_leave_the_gauge_alone(home, scribe):
    scribe(home).play("prompt", "ok", "overflow", "overflow", "overflow").save()
    view = read()
    assert kinds(view) == ["ok", *["context_overflow"] * 3]
    assert (view.verdict.incident.kind, view.context.tokens) == (IncidentKind.DEATH_LOOP, 9000)


@each_harness
def test_the_same_tool_with_the_same_result_is_a_tool_loop(home, scribe):
    scribe(home).play("prompt", *["tool"] * 5).save()
    assert [incident.kind for incident in read().incidents] == [IncidentKind.TOOL_LOOP]


@each_harness
def test_a_healthy_session_never_shows_a_fault_while_it_is_written(home, scribe):
    session = scribe(home).prompt().save()
    watch = Watch().start()
    session.play("tool", "compact", "tool", "ok")
    while session.unsaved:
        session.save(session.unsaved.index(b"\n") + 1)
        assert FAILED.isdisjoint(watch.look(after_s=0.01).counts)
    assert kinds(watch.look()) == ["ok", "compaction", "ok", "ok"]


def test_a_reply_that_is_still_streaming_is_no_fault_however_long_it_takes(home):
    session = Claude(home).prompt().reply(THINKING, stop=None, message_id="m" * 24).save()
    watch = Watch().start()
    assert kinds(watch.look(after_s=200)) == kinds(read()) == []
    session.reply(TEXT, message_id="m" * 24).save()
    assert kinds(watch.look()) == ["ok"]


def test_a_last_reply_of_only_reasoning_shows_once_the_writer_pauses(home):
    Claude(home).prompt().reply(THINKING).save()
    assert kinds(Watch().start().look(after_s=10)) == ["reasoning_only"]


@each_harness
def test_a_fork_counts_the_records_that_it_copied_once(home, scribe):
    original = scribe(home).play("prompt", "tool", "compact", "ok").save()
    fork = scribe(home, start=original.time)
    fork.unsaved += original.path.read_bytes()
    fork.play("prompt", "ok").save()
    assert [event.session for event in read().events] == [original.id] * 3 + [fork.id]


@each_harness
def test_unknown_records_are_counted_and_damage_loses_nothing_around_it(home, scribe):
    session = (
        scribe(home).play("prompt", "ok").line({"type": "hologram", "message": 5, "payload": 5, "id": 5})
    )
    session.unsaved += b"\xff\x00 junk\n" + b"[" * 100_000 + b'\n{"type":"assis'
    session.play("compact", "ok").save()
    view = read()
    assert kinds(view) == ["ok", "compaction", "ok"]
    assert "one record of unknown type (hologram)" in view.sources[0].detail
    assert (view.sources[1].state, view.sources[1].detail[:11]) == (SourceState.DAMAGED, "three lines")


@each_harness
@given(data=st.data())
def test_no_odd_value_in_any_field_stops_the_reading(home, scribe, data):
    session = scribe(Path(tempfile.mkdtemp(dir=home))).prompt().save()
    lines = session.play("tool", "compact", "prompt", "ok").unsaved
    odd = st.sampled_from(
        [b"null", b"-1", b"1" * 30, b"NaN", b"true", b'""', b'"\\u0000"', b"[[]]", b"[{}]", b"{}"]
    )
    for _ in range(4):
        end = data.draw(st.sampled_from([key.end() for key in re.finditer(rb'"\w+":', lines)]))
        lines = lines[:end] + data.draw(odd) + b',"was":' + lines[end:]
    session.unsaved = lines
    session.prompt().ok(tokens=1234).save()
    (spec,) = found_in([session.home]).agents
    watch = Watch(spec).start()
    assert watch.look().context.tokens == 1234
    assert watch.monitor.save()
    assert list(harness_of(spec).turns(spec))[-1].attempts[-1].event.prompt_tokens == 1234


def test_half_an_emoji_is_no_damage(home):
    Claude(home).prompt().reply({"type": "text", "text": "cut \ud83d"}).save()
    view = read()
    assert (kinds(view), len(view.sources)) == (["ok"], 1)


@each_harness
def test_turns_hold_the_conversation(home, scribe):
    session = scribe(home).play("prompt", "tool", "ok", "compact", "prompt", "ok").save()
    (spec,) = usual_agents()
    first, second = harness_of(spec).turns(spec)
    (tool,), answer = first.attempts[0].tools, first.attempts[1]
    assert (first.number, second.number, first.prompt, first.session) == (1, 2, SECRET, session.id)
    assert (tool.name, json.loads(tool.arguments), tool.result) == ("shell", {"command": "ls"}, SECRET)
    assert (answer.text, answer.reasoning, answer.event) == (TEXT["text"], f"Hm, {SECRET}", read().events[1])


def test_parallel_tools_with_results_between_their_lines_are_one_call(home):
    image = [{"type": "image", "source": {"data": "A" * 2_000_000}}]
    session = Claude(home).prompt().reply(tool_use("a"), stop=None, message_id="m1").result("a", image)
    session.reply(tool_use("b"), stop="tool_use", message_id="m1").result("b").save()
    (call,) = read().events
    assert "two tool calls" in call.reason
    assert not call.awaits_tool


def test_replies_that_a_local_server_numbers_alike_are_separate_calls(home):
    for start in (1e9, 1e9 + 60):
        session = Claude(home, start=start)
        session.prompt().reply(TEXT, message_id="1").prompt().reply(TEXT, message_id="1").save()
    assert read().counts == {Kind.OK: 4}


def test_quoted_errors_are_not_evidence(home):
    quote = {"type": "text", "text": "API Error: Prompt is too long"}
    Claude(home).prompt("Your response above was cut off mid-stream.").reply(quote).save()
    assert kinds(read()) == ["ok"]


def test_old_claude_code_without_stop_reasons_is_read(home):
    session = Claude(home).prompt().reply(THINKING, TEXT, stop=None, output=1)
    session.prompt().reply(THINKING, stop=None, output=1).prompt()
    message = {"id": "s1", "content": [TEXT], "usage": {"input_tokens": 50}}
    session.record("assistant", isSidechain=True, message=message).save()
    view = read()
    assert (kinds(view), view.context.tokens) == (["ok", "reasoning_only", "ok"], 9000)


def test_old_codex_repeats_its_counts_without_any_cut(home):
    session = type("OldCodex", (Codex,), {"version": "0.46.0"})(home)
    session.item("message", role="user", content=[TEXT]).event("token_count", info=None)
    for tokens in (7000, 8000):
        session.running_sum += tokens
        last = {"input_tokens": tokens, "output_tokens": 90, "reasoning_output_tokens": 64}
        session.count(last).think().item("function_call", name="shell", arguments="{}")
        session.item("function_call_output", output="done").count(last)
    session.save()
    view = read()
    assert (kinds(view), view.context.tokens) == (["ok", "ok"], 8000)


def test_an_old_gemini_chat_in_one_document_is_followed_through_rewrites(home):
    session = Gemini(home).play("prompt", "ok", "prompt", "ok")
    header, *messages = map(json.loads, session.unsaved.splitlines())
    path = session.path.with_suffix(".json")
    path.parent.mkdir()
    path.write_text(json.dumps(header | {"messages": messages[:2]}, indent=2))
    watch = Watch().start()
    path.write_text(json.dumps(header | {"messages": messages}, indent=2))
    assert kinds(watch.look()) == ["ok", "ok"]


def test_a_gemini_error_report_goes_to_the_project_that_failed(home):
    Gemini(home, "/srv/shop").play("prompt", "ok", "overflow").save()
    Gemini(home, "/srv/blog").play("prompt", "ok", "ok", "ok").save()
    views = {spec.name: read(spec) for spec in usual_agents()}
    assert kinds(views["gemini-cli:shop"]) == ["ok", "context_overflow"]
    assert kinds(views["gemini-cli:blog"]) == ["ok"] * 3
    assert Kind.PREMATURE_END in views["gemini-cli:blog"].hidden
