"""What holds for Hermes, pi, OpenClaw and opencode alike."""

import json
import shutil
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.harnesses.registry import found_in, harness_of, usual_agents
from collectors.model.events import IncidentKind, Kind
from collectors.model.views import SourceState
from tests.collectors.harnesses.scribes import SECRET, Watch, kinds, read
from tests.collectors.harnesses.writers.hermes import Hermes
from tests.collectors.harnesses.writers.opencode import Opencode
from tests.collectors.harnesses.writers.pi import OpenClaw, Pi
from tests.collectors.harnesses.writers.writer import KEY, KINDS, append, execute, insert

every_harness = pytest.mark.parametrize("writer", [Hermes, Pi, OpenClaw, Opencode])
with_a_database = pytest.mark.parametrize("writer", [Hermes, OpenClaw, Opencode])
RECORDINGS = sorted(Path(__file__).with_name("recordings").glob("*.json"))
FAULTS = ["cut", "torn", "think", "exhaust", "limited", "overflow"]
turns = st.lists(st.lists(st.sampled_from([*FAULTS, "tool"]), max_size=3), min_size=1, max_size=3)


def script_of(faults_by_turn):
    """Each turn ends well, and every other one is followed by a compaction."""
    return [
        step
        for n, faults in enumerate(faults_by_turn)
        for step in ["prompt", *faults, "ok", *["compact"] * (n % 2)]
    ]


def expected(script):
    return ["ok", *(KINDS[step] for step in script if step != "prompt")]


@every_harness
def test_every_fault_is_named_for_what_happened_on_the_wire(home, writer):
    script = script_of([[fault] for fault in [*FAULTS, "tool"]])
    agent = writer(home).play(*script, "prompt", "ok").save()
    view = read()
    assert kinds(view) == [*expected(script), "ok"]
    assert (view.context.tokens, view.context.window) == (agent.tokens, 200_000)
    assert {source.state for source in view.sources} == {SourceState.OK}


@every_harness
@settings(max_examples=12)
@given(faults=turns, sizes=st.lists(st.integers(1, 5), min_size=1, max_size=6), restart_at=st.integers(0, 30))
def test_live_reading_equals_one_read_however_the_writes_are_split(home, writer, faults, sizes, restart_at):
    for folder in home.iterdir():
        shutil.rmtree(folder)
    script = script_of(faults)
    agent = writer(home).play(*script)
    watch, looks = Watch().start(), 0
    while agent.writes:
        agent.save(sizes[looks % len(sizes)])
        watch.now = agent.saved_at
        shown = kinds(watch.look(0.01))
        assert shown == expected(script)[: len(shown)], "nothing is shown that is later taken back"
        if looks == restart_at:
            saved, watch = watch.monitor.save(), (watch.monitor.close(), Watch())[1]
            watch.monitor.restore(saved)
            watch.monitor.go_live(time.time())
        looks += 1
    live = watch.look(0.01).events
    watch.monitor.close()
    assert live == read().events
    assert [str(event.kind) for event in live] == expected(script)


@every_harness
def test_failures_without_usage_leave_the_gauge_alone(home, writer):
    agent = writer(home).play("prompt", "cut", "overflow", "overflow", "overflow").save()
    view = read()
    assert (view.context.tokens, view.context.rejected_tokens) == (agent.tokens, 204_118)
    assert [incident.kind for incident in view.incidents] == [IncidentKind.DEATH_LOOP]


@every_harness
def test_the_same_tool_with_the_same_result_is_a_loop(home, writer):
    writer(home).play("prompt", *["tool"] * 5).save()
    assert [incident.kind for incident in read().incidents] == [IncidentKind.TOOL_LOOP]


@every_harness
def test_neither_conversation_nor_keys_are_saved_or_shown(home, writer):
    writer(home).play(*script_of([FAULTS, ["tool"]]), "prompt", "tool").save()
    watch = Watch().start()
    kept = watch.monitor.save() + repr(watch.look()).encode()
    assert b"204118" in kept
    assert SECRET.encode() not in kept
    assert KEY.encode() not in kept


@every_harness
def test_a_turn_holds_its_prompt_every_attempt_and_the_tools_results(home, writer):
    writer(home).play("prompt", "tool", "limited", "ok").save()
    spec = usual_agents()[0]
    first, second = harness_of(spec).turns(spec)
    assert (first.number, second.number, second.prompt) == (1, 2, SECRET)
    tool, failure, answer = second.attempts
    assert {(use.name, use.result) for use in tool.tools} == {("shell", SECRET)}
    assert "Rate limit" in failure.error
    assert (answer.text, answer.reasoning) == (SECRET, SECRET)
    assert [one.event for one in second.attempts] == list(read().events[1:])


@every_harness
def test_a_new_session_appears_and_is_listed_first(home, writer):
    agent, watch = writer(home), Watch().start()
    old = agent.session
    agent.begin().play("prompt", "ok").save()
    assert [event.session for event in watch.look().events] == [old, agent.session]
    spec = watch.monitor.spec
    assert [session.id for session in harness_of(spec).sessions(spec)] == [agent.session, old]


@every_harness
def test_a_home_folder_a_state_folder_and_a_single_file_name_the_same_agent(tmp_path, writer):
    agent = writer(tmp_path / "copy").play("prompt", "cut", "ok").save()
    state = tmp_path / "copy" / (".pi/agent" if writer is Pi else agent.folder)
    for path in (tmp_path / "copy", state, agent.path if writer is Pi else agent.database):
        [spec] = found_in([path]).agents
        assert kinds(read(spec)) == ["ok", "premature_end", "ok"]


@pytest.mark.parametrize(
    ("writer", "folder", "variable", "value"),
    [
        (Hermes, "state", "HERMES_HOME", "~/state"),
        (Pi, "state/sessions/--srv-shop--", "PI_CODING_AGENT_DIR", "~/state"),
        (Pi, "state", "PI_CODING_AGENT_SESSION_DIR", "~/state"),
        (OpenClaw, "state", "OPENCLAW_STATE_DIR", "~/state"),
        (OpenClaw, "tmp/.openclaw", "OPENCLAW_HOME", "~/tmp"),
        (Opencode, "data/opencode", "XDG_DATA_HOME", "~/data"),
    ],
)
def test_environment_overrides_are_honoured(home, monkeypatch, writer, folder, variable, value):
    (home / "tmp/tmp/openclaw").mkdir(parents=True)
    writer(home, folder=folder)
    assert usual_agents() == []
    monkeypatch.setenv(variable, value)
    assert kinds(read()) == ["ok"]


@with_a_database
def test_a_long_history_is_joined_across_batches(home, writer):
    script = script_of([["tool", "cut", "overflow"]] * 45)
    agent = writer(home).play(*script).save()
    watch = Watch().start()
    view = watch.look()
    assert (kinds(view), view.context.tokens) == (expected(script), agent.tokens)
    assert watch.monitor.share_read() == 1


@with_a_database
def test_reading_goes_on_after_the_newest_rows_are_deleted(home, writer):
    agent, watch = writer(home).play("prompt", "ok").save(), Watch().start()
    table = {Hermes: "messages", OpenClaw: "transcript_events", Opencode: "message"}[writer]
    execute(agent.database, f"DELETE FROM {table} WHERE rowid > (SELECT max(rowid) - 2 FROM {table})")
    agent.play("prompt", "exhaust", "ok").save()
    assert kinds(watch.look()) == ["ok", "ok", "reasoning_exhausted", "ok"]


@with_a_database
def test_a_damaged_database_is_named_and_is_not_fatal(home, writer):
    agent, spec = writer(home), usual_agents()[0]
    agent.database.write_bytes(agent.database.read_bytes()[:100] + b"x" * 9000)
    [source] = [one for one in read(spec).sources if one.role == "journal"]
    assert (source.state, ".recover" in source.detail) == (SourceState.UNREADABLE, True)


@with_a_database
def test_the_log_is_still_read_when_it_holds_rubbish(home, writer):
    agent = writer(home)
    append(agent.log, b'\xff\0: API call #x message="stream error" "event":"embedded_run_agent_end"\n' * 3)
    agent.play("prompt", "limited", "ok").save()
    assert kinds(read()) == ["ok", "rate_limited", "ok"]


@every_harness
def test_an_unknown_record_is_skipped_and_counted(home, writer):
    agent = writer(home)
    if writer is Hermes:
        agent.message("hologram", "hello")
    elif writer is Opencode:
        agent.ask().part("hologram", text={"odd": 1})
    else:
        agent.entry("hologram", message="hello")
    agent.ok().save()
    view = read()
    assert kinds(view) == ["ok", "ok"]
    assert "one record of unknown type (hologram)" in view.sources[0].detail


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_recordings_on_anthropics_dialect_are_read_as_labelled(home, path):
    recording = json.loads(path.read_text())
    for name, lines in recording["files"].items():
        append(home / name, "".join(f"{line}\n" for line in lines).encode())
    for name, tables in recording["databases"].items():
        for table, (columns, *rows) in tables.items():
            execute(home / name, f"CREATE TABLE {table} ({', '.join(columns)})")
            for row in rows:
                insert(home / name, table, **dict(zip(columns, row, strict=True)))
    view = read()
    assert view.counts == {Kind(kind): count for kind, count in recording["counts"].items()}
    assert view.context.tokens == recording["tokens"]
