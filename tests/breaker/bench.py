"""An agent's files, a circuit on them, and a clock that the test turns."""

import sys

from msgspec.structs import replace

from breaker.circuit import Circuit
from breaker.settings import ArchiveStep, BreakerSettings, Mode, RunStep
from collectors.model.events import Event, Kind
from collectors.model.spec import AgentSpec
from collectors.model.views import AgentView, Status, Verdict

START = 1_800_000_000.0


def view_of(**facts):
    return AgentView("sol", Verdict(Status.UNKNOWN, "", ""), **facts)


def event(kind, time=None, **facts):
    return Event(kind, "a reason", time=time, **facts)


def python(code, cwd, *words, **options):
    return RunStep((sys.executable, "-Ic", code, *words), cwd, **options)


def mark(word, cwd):
    """A command that adds its word to `marks`."""
    return RunStep(("sh", "-c", 'echo "$0" >> marks', word), cwd)


def contents(folder):
    return {path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Bench:
    def __init__(self, root, steps=None, spec=None, **settings):
        self.work, self.state = root / "work", root / "state"
        self.work.mkdir(parents=True, exist_ok=True)
        self.session, self.notes = self.work / "session.json", self.work / "STATE.md"
        self.session.write_text("old session")
        self.spec = AgentSpec(**{"name": "sol", "notes": (self.notes,), **(spec or {})})
        reset = (ArchiveStep(self.session),) if steps is None else tuple(steps(self))
        self.settings = replace(BreakerSettings(mode=Mode.ARMED, note=self.notes, reset=reset), **settings)
        self.now = START
        self.notices = []
        self.circuit = self.another()

    def another(self, **options):
        options = {"alert": self.notices.append, "clock": lambda: self.now} | options
        return Circuit(self.spec, self.settings, self.state, **options)

    def reset(self):
        return self.circuit.reset(None, lambda result: None)

    def undo(self):
        return self.circuit.undo(lambda result: None)

    def wait(self, seconds, view=None, circuits=None):
        """Ticks come each second at first, as the engine's do."""
        for step in [1] * min(seconds, 5) + [seconds - 5] * (seconds > 5):
            self.now += step
            for circuit in circuits or [self.circuit]:
                circuit.observe([], view or view_of())

    def hear(self, *events, view=None, circuits=None):
        for circuit in circuits or [self.circuit]:
            circuit.observe(events, view or view_of())

    def fail(self, times=3, kind=Kind.CONTEXT_OVERFLOW, view=None, circuits=None, **facts):
        for _ in range(times):
            self.hear(event(kind, self.now, **facts), view=view, circuits=circuits)
            self.wait(75, view, circuits)

    @property
    def resets(self):
        return len(self.circuit.own_resets())

    @property
    def said(self):
        return [action.text for action in self.circuit.view().actions]

    @property
    def titles(self):
        return [notice.title for notice in self.notices]

    @property
    def marks(self):
        path = self.work / "marks"
        return path.read_text().split() if path.exists() else []
