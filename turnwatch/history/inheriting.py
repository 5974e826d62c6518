"""A program and the sessions that it starts were once stored as two agents. The one agent inherits from both."""

from contextlib import closing
from math import inf

from msgspec import structs

from collectors.harnesses.registry import harness_of
from collectors.model.events import Event, Kind
from collectors.model.spec import AgentSpec
from collectors.monitor import Monitor
from turnwatch.history.history import History


def inherit(history: History, monitor: Monitor) -> int | None:
    """Give a new monitor that past, if it has none of its own yet. Raises `Unavailable`.

    Returns the generation of what is stored under its name, which what it reads is to replace.
    """
    spec = monitor.spec
    if not spec.is_host:
        return None
    stored = history.stored(spec.name)
    if stored is not None and not history.use(lambda _: monitor.is_new_host(stored.position.checkpoint)):
        return None
    harness = harness_of(spec)
    assert harness is not None
    own = {one.id: one.started_at for one in harness.sessions(spec)}
    of_people = {one.id for one in harness.sessions(structs.replace(spec, started_by=None))} - own.keys()
    of_sessions = [
        one
        for one in (_stored_events(history, spec.former_name) if spec.former_name else ())
        if one.time is not None and (one.session or "").partition("/")[0] not in of_people
    ]
    began = min([*own.values(), *(one.time or inf for one in of_sessions[:1])], default=inf)
    of_program = [
        one
        for one in _stored_events(history, spec.name)
        if one.time is not None and (one.time < began or one.kind is Kind.PROCESS_EXIT)
    ]
    told = [one.time for one in of_sessions + of_program if one.time and one.kind is not Kind.PROCESS_EXIT]
    monitor.inherit(sorted(of_sessions + of_program, key=lambda one: one.time or 0), max(told, default=None))
    return stored.position.generation if stored else 0


def _stored_events(history: History, name: str) -> list[Event]:
    events: list[Event] = []
    with closing(Monitor(AgentSpec(name), on_settled=events.extend)) as monitor:
        history.resume(monitor, events.extend)
        while monitor.catch_up(to_end=True):
            pass
        return [one for one in events + monitor.recent_events() if one.kind is not Kind.CONTEXT_SAMPLE]
