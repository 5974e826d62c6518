"""What is peculiar to each of Hermes, pi, OpenClaw and opencode."""

import json

import pytest

from collectors.harnesses.openclaw.follower import MAX_EVENT_BYTES
from collectors.harnesses.registry import found_in, harness_of, usual_agents
from collectors.model.events import ResetCause
from collectors.model.views import SourceState
from tests.collectors.harnesses.scribes import SECRET, Watch, kinds, read
from tests.collectors.harnesses.writers.hermes import Hermes
from tests.collectors.harnesses.writers.opencode import Opencode
from tests.collectors.harnesses.writers.pi import TEXT, THINKING, OpenClaw, Pi, compressed
from tests.collectors.harnesses.writers.writer import append, execute
from tests.support.waiting import wait_for


def kinds_by_agent():
    return {spec.name: kinds(read(spec)) for spec in usual_agents()}


@pytest.mark.parametrize("hours", [-8, 5.5])
def test_hermes_log_from_another_time_zone_still_pairs_with_its_rows(home, hours):
    agent = Hermes(home, hours_ahead=hours).play("prompt", "tool", "cut", "ok").save()
    view = read()
    assert kinds(view) == ["ok", "ok", "premature_end", "ok"]
    assert view.events[-1].time == pytest.approx(agent.time, abs=1)


def test_hermes_replies_that_were_stored_late_keep_their_place(home):
    agent = Hermes(home).prompt().usage().exhaust().exhaust()
    agent.message("assistant", SECRET, finish_reason="stop").save()
    assert kinds(read()) == ["ok", "reasoning_exhausted", "reasoning_exhausted", "ok"]


def test_hermes_stub_for_a_broken_stream_is_no_truncation(home):
    agent = (
        Hermes(home).prompt().say("Stream ended with no finish_reason after delivering text", tagged=False)
    )
    agent.usage().message("assistant", "The first of", finish_reason="length")
    agent.message("assistant", SECRET, finish_reason="stop").save()
    assert kinds(read()) == ["ok", "premature_end", "ok"]


def test_hermes_notices_are_believed_when_the_provider_sends_no_usage(home):
    Hermes(home).begin().prompt().message("assistant", SECRET, finish_reason="stop").cut().save()
    assert kinds(read()) == ["ok", "ok", "reasoning_only"]


def test_hermes_words_in_a_prompt_are_no_evidence(home):
    Hermes(home).say("conversation turn: session=x msg='agent.loop: Thinking-only response'").save()
    assert kinds(read()) == ["ok"]


def test_hermes_resets_count_once_and_exits_do_not(home):
    agent = Hermes(home).end("new_session").begin().play("prompt", "ok").end("cli_close").begin().prompt()
    agent.say(f"Auto-resetting session {agent.session} after compression exhaustion").end(
        "session_reset"
    ).save()
    assert [event.cause for event in read().events] == [None, ResetCause.REQUESTED, None, ResetCause.FULL]


def test_hermes_subagent_has_its_own_context_and_a_branch_repeats_nothing(home):
    agent = Hermes(home)
    parent, tokens = agent.session, agent.tokens
    agent.begin(parent_session_id=parent, source="subagent").play("prompt", "ok")
    child = agent.session
    agent.begin(parent_session_id=parent, model_config='{"_branched_from": "x"}')
    agent.message("user", SECRET).message("assistant", SECRET, finish_reason="stop").save()
    view = read()
    assert [(one.session, one.subagent) for one in view.events] == [
        (parent, False),
        (f"{parent}/{child}", True),
    ]
    assert view.context.tokens == tokens


def test_hermes_from_before_it_logged_calls_or_stored_reasoning_is_read(home):
    agent = Hermes(home)
    agent.log.unlink()
    execute(agent.database, "ALTER TABLE messages DROP COLUMN reasoning")
    execute(agent.database, "ALTER TABLE messages DROP COLUMN finish_reason")
    agent.message("user", SECRET).message("assistant", "Again.").save()
    view = read()
    assert (kinds(view), view.context.tokens) == (["ok", "ok"], None)
    assert "cannot be seen" in view.sources[1].detail


def test_hermes_log_is_followed_through_rotation(home):
    agent, watch = Hermes(home), Watch().start()
    agent.play("prompt", "cut").save().log.rename(agent.log.with_name("agent.log.1"))
    agent.play("limited", "ok").save()
    assert kinds(watch.look()) == ["ok", "premature_end", "rate_limited", "ok"]


def test_hermes_profiles_are_agents_and_only_a_terminal_is_interactive(home):
    terminal, _ = Hermes(home), Hermes(home, folder=".hermes/profiles/work", source="telegram")

    def interactive():
        return {spec.name: harness_of(spec).is_interactive(spec, None) for spec in usual_agents()}

    assert interactive() == {"hermes": True, "hermes:work": False}
    terminal.say(f"CLI cleanup calling memory shutdown for session {terminal.session}").prompt().save()
    assert not interactive()["hermes"]
    terminal.play("ok", "prompt").save()
    assert interactive()["hermes"]


def test_pi_zero_usage_is_no_cut_from_a_provider_that_never_counts(home):
    agent = Pi(home).reply("stop", TEXT, counted=False, model="local")
    agent.reply("stop", THINKING, counted=False, model="local").reply("aborted", counted=False).save()
    assert kinds(read()) == ["ok", "ok", "reasoning_only", "cancelled"]


def test_pi_fork_repeats_nothing(home):
    agent = Pi(home).play("prompt", "think").save()
    copied = agent.path.read_text().splitlines()[1:]
    agent.begin().store("\n".join(copied)).play("prompt", "ok").save()
    assert kinds(read()) == ["ok", "reasoning_only", "ok"]


def test_pi_version_1_has_no_ids_and_a_compaction_that_keeps_nothing_is_a_reset(home):
    agent = Pi(home).entry("compaction", id=None, firstKeptEntryIndex=1)
    agent.entry("message", id=None, message={"role": "assistant", "content": [TEXT], "stopReason": "toolUse"})
    agent.entry("compaction", id="self", firstKeptEntryId="self").save()
    assert kinds(read()) == ["ok", "compaction", "ok", "context_reset"]


def test_openclaw_agents_and_profiles_share_a_log_but_not_its_failures(home):
    OpenClaw(home).play("prompt", "cut", "ok").save()
    OpenClaw(home, agent="night").play("prompt", "limited").save()
    OpenClaw(home, folder=".openclaw-work")
    assert kinds_by_agent() == {
        "openclaw": ["ok", "premature_end", "ok"],
        "openclaw:night": ["ok", "rate_limited"],
        "openclaw:work": ["ok"],
    }


def test_openclaw_log_is_found_through_its_config_and_on_each_new_day(home):
    agent, watch = OpenClaw(home), Watch().start()
    agent.log = agent.log.with_name("openclaw-2026-01-03.log")
    agent.play("prompt", "cut").save()
    assert kinds(watch.look()) == ["ok", "premature_end"]
    agent.log = home / "elsewhere.log"
    (home / ".openclaw/openclaw.json").write_text(
        "{\n// logging: {file: 'no'}\nlogging: {file: '~/elsewhere.log'}}"
    )
    agent.limited().save()
    assert kinds(read()) == ["ok", "rate_limited"]


@pytest.mark.parametrize(
    "data",
    [b"not zstd", compressed(b"{}" * 99)[:-3], compressed(b" " * (MAX_EVENT_BYTES + 1))],
    ids=["rubbish", "cut", "huge"],
)
def test_openclaw_event_that_cannot_be_unpacked_is_counted_and_passed(home, data):
    OpenClaw(home).packed(data).ok().save()
    view = read()
    assert kinds(view) == ["ok", "ok"]
    assert view.sources[0].state is SourceState.DAMAGED


def test_openclaw_subagents_resets_mirrors_and_rewrites_are_told_apart(home):
    agent = OpenClaw(home).reply("stop", TEXT, counted=False, model="delivery-mirror").entry("reset")
    parent = agent.session
    agent.sql("INSERT INTO transcript_events SELECT * FROM transcript_events")
    agent.key, agent.spawned_by = "agent:main:subagent:1", agent.key
    agent.begin().play("prompt", "cut", "ok").save()
    view = read()
    assert kinds(view) == ["ok", "context_reset", "premature_end", "ok"]
    assert [event.session for event in view.events[2:]] == [f"{parent}/{agent.session}"] * 2


def test_openclaw_from_before_sqlite_is_read_once_and_not_as_pi(home):
    agent = Pi(home, folder=".openclaw/agents/main/sessions").play("prompt", "cut").save()
    assert kinds_by_agent() == {"openclaw": ["ok", "premature_end"]}
    for path in (home, home / ".openclaw", agent.path):
        assert [spec.name for spec in found_in([path]).agents] == ["openclaw"]


def test_opencode_call_in_flight_is_no_event_however_long_it_takes(home):
    agent, watch = Opencode(home), Watch().start()
    agent.prompt().stream().save()
    watch.now = agent.time
    view = watch.look(70)
    assert (kinds(view), view.in_call, kinds(read())) == (["ok"], True, ["ok"])
    agent.part("text", text=SECRET).finish("stop").save()
    assert kinds(watch.look()) == ["ok", "ok"]


def test_opencode_overflow_is_seen_without_the_log_and_counts_once_if_the_log_is_late(home):
    agent, watch = Opencode(home), Watch().start()
    agent.play("prompt", "overflow").save()
    late = agent.log.read_bytes()
    agent.log.unlink()
    assert kinds(watch.look()) == ["ok", "context_overflow"]
    append(agent.log, late)
    view = watch.look()
    assert (kinds(view), view.context.rejected_tokens) == (["ok", "context_overflow"], 204_118)


def test_opencode_interrupts_shell_commands_and_forks_are_no_faults(home):
    agent = (
        Opencode(home)
        .stream()
        .complete(error={"name": "MessageAbortedError", "data": {"message": "Aborted"}})
    )
    agent.ask().part("tool", tool="bash", state={"status": "completed", "output": ""}).complete().begin()
    agent.sql(
        "INSERT INTO message SELECT id || 'x', ?, time_created, data FROM message", agent.session
    ).save()
    assert kinds(read()) == ["ok", "cancelled"]


def test_opencode_projects_are_agents_and_subagents_sit_under_their_parent(home):
    shop = Opencode(home)
    parent = shop.session
    shop.begin(parent).play("prompt", "limited", "ok").save()
    Opencode(home, project="/srv/blog")
    assert kinds_by_agent() == {"opencode:shop": ["ok", "rate_limited", "ok"], "opencode:blog": ["ok"]}
    assert read(found_in([home]).agents[0]).events[-1].session == f"{parent}/{shop.session}"


def test_opencode_database_of_another_name_is_found(home, monkeypatch):
    Opencode(home).database.rename(home / "mine.db")
    assert kinds(read(found_in([home / "mine.db"]).agents[0])) == ["ok"]
    monkeypatch.setenv("OPENCODE_DB", str(home / "mine.db"))
    assert kinds(read()) == ["ok"]


class OpencodeFiles(Opencode):
    """Before 1.2, each record was a file."""

    tables = ()

    def put(self, path, text):
        file = self.home / self.folder / "storage" / f"{path}.json"
        self.writes.append((self.time, lambda: (append(file, b""), file.write_text(text))))
        return self

    def row(self, table, **row):
        if table == "session":
            info = {"id": row["id"], "directory": row["directory"], "time": {"created": row["time_created"]}}
            return self.put(f"session/global/{row['id']}", json.dumps(info))
        owner = row.get("message_id") or row.get("session_id")
        return self.put(f"{table}/{owner}/{row['id']}", row["data"]) if owner else self

    def update(self, info):
        return self.put(f"message/{self.session}/{self.id}", json.dumps(info))


def test_opencode_from_before_sqlite_is_followed(home):
    agent, watch = OpencodeFiles(home), Watch().start()
    agent.play("prompt", "tool", "cut", "torn", "think").stream().save()
    script = ["ok", "ok", "premature_end", "premature_end", "reasoning_only"]
    wait_for(lambda: kinds(watch.look()) == script)
    agent.part("text", text=SECRET).finish("stop").save()
    wait_for(lambda: kinds(watch.look()) == [*script, "ok"])
    assert watch.look().events == read().events


def test_hermes_refusals_and_interrupts_are_named(home):
    agent = Hermes(home).prompt().say(f"Model declined to respond (finish_reason=content_filter). {SECRET}")
    stuck = "Turn ended with pending tool result (agent may appear stuck)."
    agent.prompt().tool().say(f"{stuck} Turn ended: reason=interrupted_during_api_call model=m1").save()
    view = read()
    assert (kinds(view), view.in_call) == (["ok", "refused", "ok", "cancelled"], False)
