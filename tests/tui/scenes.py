"""Agents in the states that the dashboard has to show, and a backend that holds them in memory."""

import threading
from pathlib import Path

from msgspec.structs import replace
from msgspec.structs import replace as changed

from breaker.settings import ArchiveStep, Mode, Pm2Step
from breaker.views import (
    Action,
    AgentSnapshot,
    BreakerView,
    Outcome,
    Phase,
    Plan,
    Snapshot,
    StepResult,
    Suggestion,
)
from collectors.model.events import Event, Evidence, Incident, IncidentKind, Kind
from collectors.model.views import (
    AgentView,
    ContextPoint,
    ContextView,
    NotesView,
    ProcessView,
    SourceState,
    SourceView,
    Status,
    Streaks,
    Verdict,
)
from tui.backend import LogTail, Recalled

NOW = 1_773_511_260.0  # 2026-03-14 18:01:00 UTC
STEPS = ("pm2 stop sol", "archive /srv/sol/session.json", "pm2 start sol")
SUGGESTIONS = (
    Suggestion(Pm2Step("stop", "sol"), "Stop sol under PM2", True),
    Suggestion(ArchiveStep(Path("/srv/sol/session.json")), "Archive session.json (412 KB)", True),
    Suggestion(ArchiveStep(Path("/srv/sol/cache.json")), "Archive cache.json (3 KB)", False),
    Suggestion(Pm2Step("start", "sol"), "Start sol under PM2", True),
)


def call(turn, kind=Kind.OK, reason=None, time=None, **facts):
    evidence = Evidence("/srv/logs/out.log", f'{{"turn": {turn}, "event": "{kind}"}}', line=turn * 3)
    return Event(kind, reason or f"call number {turn}", time, turn, (evidence,), **facts)


def good_calls(turns, ending, first_size, growth):
    sizes = {turn: first_size + index * growth + turn * 37 % 400 for index, turn in enumerate(turns)}
    return [
        call(
            turn,
            Kind.OK,
            f"{size:,} in, {turn * 53 % 700} out",
            ending - (turns[-1] - turn) * 61,
            prompt_tokens=size,
        )
        for turn, size in sizes.items()
    ]


def agent(name="wren", status=Status.HEALTHY, breaker=None, **facts):
    verdict = Verdict(status, f"{name} is {status}.", "")
    return AgentSnapshot(changed(AgentView(name, verdict), **facts), breaker or BreakerView())


def lived(name, events, verdict, context, breaker, **facts):
    sized = [event for event in events if event.kind in (Kind.OK, Kind.CONTEXT_RESET)]
    kinds = [event.kind for event in events]
    return agent(
        name,
        breaker=breaker,
        verdict=verdict,
        context=context,
        events=tuple(events),
        counts={kind: kinds.count(kind) for kind in kinds},
        chart=tuple(ContextPoint(event.time, event.prompt_tokens) for event in sized),
        incidents=(verdict.incident,),
        last_ok=[event for event in events if event.kind is Kind.OK][-1],
        last_record_at=events[-1].time,
        process=ProcessView("online", True, 4242, NOW - 3 * 3600, 2, 212 * 2**20),
        sources=(
            SourceView(f"/srv/logs/{name}-out.log", "log", SourceState.OK, "JSON lines"),
            SourceView(f"/srv/logs/{name}-error.log", "log", SourceState.EMPTY),
            SourceView(f"/srv/{name}/journal.db", "journal", SourceState.OK, "table turns"),
        ),
        notes=NotesView(12_400, 20_000, NOW - 600),
        **facts,
    )


def lumen():
    """Reset for no good reason, and working again."""
    cuts = [
        call(85, Kind.PREMATURE_END, f"{size:,} reasoning tokens, no finish reason", NOW - 220 + 9 * index)
        for index, size in enumerate((536, 536, 1180))
    ]
    cuts.append(call(85, Kind.CONTEXT_RESET, "by the harness, at 50%", NOW - 184))
    summary = "Three streams were cut (536, 536 and 1,180 reasoning tokens, no finish reason); "
    summary += "the model was not stuck."
    advice = "Retry on a missing finish reason; do not reset."
    incident = Incident(
        IncidentKind.FALSE_RESET, 1, NOW - 184, summary, advice, False, NOW - 170, None, tuple(cuts)
    )
    return lived(
        "lumen",
        [
            *good_calls(range(1, 85), NOW - 240, 66_000, 2200),
            *cuts,
            *good_calls(range(86, 88), NOW - 110, 68_000, 1100),
        ],
        Verdict(Status.WARNING, "False reset at 17:57.", summary, advice, incident),
        ContextView(
            69_492, 500_000, "config", full_in_s=3 * 3600, full_in_calls=190, model="claude-opus-4-6"
        ),
        BreakerView(has_steps=True),
    )


def sol():
    """Wedged by overflow, with its breaker locked."""
    failures = [
        call(121, Kind.CONTEXT_OVERFLOW, "204,118 tokens do not fit in 200,000", NOW - 75 * n)
        for n in (3, 2, 1)
    ]
    summary, advice = "Three prompts in a row were too long for the window.", "Reset locally: press r."
    incident = Incident(IncidentKind.DEATH_LOOP, 1, NOW - 75, summary, advice, events=tuple(failures))
    results = (
        StepResult(STEPS[0], True),
        StepResult(STEPS[1], False, "permission denied"),
        StepResult(STEPS[2], True),
    )
    actions = (
        Action(NOW - 900, "Armed by hand."),
        Action(NOW - 70, "Reset after three overflows.", False, results),
    )
    return lived(
        "sol",
        [
            *good_calls(range(1, 50), NOW - 4800, 40_000, 2900),
            call(50, Kind.CONTEXT_RESET, "by the harness, at 90%", NOW - 4700),
            *good_calls(range(51, 121), NOW - 300, 45_000, 2210),
            *failures,
        ],
        Verdict(Status.CRITICAL, "Death loop since 17:59.", summary, advice, incident),
        ContextView(197_530, 200_000, "agent's files", rejected_tokens=204_118, model="claude-sonnet-4-5"),
        BreakerView(Phase.LOCKED, Mode.ARMED, 3, 3, 0, 3, has_steps=True, can_undo=True, actions=actions),
        streaks=Streaks(overflow=3),
    )


class MemoryBackend:
    """Records what it is asked. `errors` makes a method raise; `gate` holds a reset after one step."""

    def __init__(self, *agents, **facts):
        self.snapshot = Snapshot(NOW, agents, **facts)
        self.asked = []
        self.errors = {}
        self.plan = Plan(STEPS, ("The agent is in the middle of a call.",))
        self.suggestions = SUGGESTIONS
        self.powers = ["sol: run ./clear.sh", "alerts go to discord.com"]
        self.logs = [
            LogTail("/srv/logs/out.log", ("first line",)),
            LogTail("/srv/logs/error.log", (), "it is missing"),
        ]
        self.recalled = Recalled()
        self.gate = threading.Event()
        self.gate.set()

    def _record(self, method, *arguments):
        if method in self.errors:
            raise self.errors[method]
        self.asked.append((method, *arguments))

    def calls_to(self, method):
        return [tuple(arguments) for name, *arguments in self.asked if name == method]

    def change(self, *agents, **facts):
        self.snapshot = replace(self.snapshot, **{"agents": agents or self.snapshot.agents, **facts})
        self._publish(self.snapshot)

    def start(self, publish):
        self._record("start")
        self._publish = publish
        publish(self.snapshot)

    def stop(self):
        self._record("stop")

    def raw_logs(self, agent):
        self._record("raw_logs", agent)
        return list(self.logs)

    def recall(self, agent, event):
        return self.recalled

    def plan_reset(self, agent):
        self._record("plan_reset", agent)
        return self.plan

    def plan_undo(self, agent):
        self._record("plan_undo", agent)
        return Plan(("restore /srv/sol/session.json",))

    def reset(self, agent, on_step):
        self._record("reset", agent)
        results = tuple(StepResult(step, True, "done") for step in self.plan.steps)
        for result in results:
            on_step(result)
            self.gate.wait(30)
        self._record("reset ended")
        return Outcome(True, f"{agent} was reset.", results)

    def undo(self, agent, on_step):
        self._record("undo", agent)
        return Outcome(False, "Nothing was restored.", (StepResult("restore", False, "the disk is full"),))

    def suggest_steps(self, agent):
        self._record("suggest_steps", agent)
        return self.suggestions

    def save_steps(self, agent, chosen, also_archive=""):
        self._record("save_steps", agent, tuple(chosen), also_archive)
        self.plan = Plan(STEPS)
        return "/srv/turnwatch.toml"

    def command(self, agent, command, pause_s=0.0):
        self._record("command", agent, command, pause_s)
        return f"{command} done for {agent}."

    def describe_config(self):
        self._record("describe_config")
        return self.powers

    def trust_config(self):
        self._record("trust_config")
        self.change(untrusted_config=None)
