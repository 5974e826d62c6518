"""What `watch` prints."""

import os
import queue
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from breaker.messages import on_arming
from breaker.settings import Mode
from breaker.views import AgentSnapshot, Snapshot
from collectors.model.events import Event, Incident
from collectors.model.phrases import clock
from collectors.model.text import printable
from collectors.model.views import SourceState
from turnwatch.report import as_json as forms
from turnwatch.report.prose import event_line

_MAX_WAITING_LINES = 100_000
_FLUSH_S = 2.0
_FINE = (SourceState.OK, SourceState.EMPTY)


class Printer:
    """Prints from a thread of its own: a reader that has stopped reading must not hold up the breaker."""

    def __init__(self, stream: TextIO) -> None:
        self.is_broken = False
        self._descriptor = stream.fileno()
        self._lines: queue.Queue[str | None] = queue.Queue(_MAX_WAITING_LINES)
        self._thread = threading.Thread(target=self._print, name="printer", daemon=True)
        self._thread.start()

    def say(self, line: str | None) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    def writes_to(self, path: str) -> bool:
        try:
            return os.path.samestat(os.fstat(self._descriptor), Path(path).stat())
        except OSError:
            return False

    def close(self) -> None:
        self.say(None)
        self._thread.join(_FLUSH_S)

    def _print(self) -> None:
        while (line := self._lines.get()) is not None:
            data = (printable(line) + "\n").encode()
            try:
                while data:
                    data = data[os.write(self._descriptor, data) :]
            except BrokenPipeError:
                self.is_broken = True
            except OSError:  # a full disk
                continue


class WatchPrinter:
    """Events go to standard output; incidents, actions and trouble go to standard error."""

    def __init__(self, *, as_json: bool) -> None:
        self.out, self._err = Printer(sys.stdout), Printer(sys.stderr)
        self._as_json = as_json
        self._agents: dict[str, AgentSnapshot] = {}
        self._notices: tuple[str, ...] = ()
        self._has_begun = False

    def close(self) -> None:
        self.out.close()
        self._err.close()

    def on_event(self, agent: str, event: Event) -> None:
        # As after `turnwatch watch . > watch.log`: printing it would bring it back, without end.
        if any(self.out.writes_to(one.path) for one in event.evidence):
            return
        self.out.say(
            forms.dumps(forms.event_json(agent, event)) if self._as_json else event_line(agent, event, None)
        )

    def on_snapshot(self, snapshot: Snapshot) -> None:
        if not self._has_begun and not snapshot.agents:
            self.tell(f"No agent yet; still looking in: {'; '.join(snapshot.looked_in)}.")
        self._has_begun = True
        for notice in snapshot.notices:
            if notice not in self._notices:
                self.tell(notice)
        self._notices = snapshot.notices
        for agent in snapshot.agents:
            if agent.view.reading is None:
                self._compare(self._agents.get(agent.view.name), agent)
                self._agents[agent.view.name] = agent

    def _compare(self, before: AgentSnapshot | None, after: AgentSnapshot) -> None:
        name, verdict = after.view.name, after.view.verdict
        if before is None:
            self.tell(f"Watching {name} (breaker: {after.breaker.mode}). {verdict.headline} {verdict.detail}")
            if after.breaker.mode is Mode.ARMED and (warning := on_arming(after.view)):
                self.tell(f"{name}: {warning}")
        for source in after.view.sources:
            if source.state not in _FINE and (before is None or source not in before.view.sources):
                self.tell(f"{name}: {source.path} is {source.state}: {source.detail}.")
        if (why := after.breaker.why_blocked) != (before.breaker.why_blocked if before else None):
            self.tell(f"{name}: {why or 'The breaker is no longer blocked.'}")
        if before is None:
            return
        if before.view.incidents != after.view.incidents:
            was_open = {(one.kind, one.number): one.open for one in before.view.incidents}
            for incident in after.view.incidents:
                self._tell_incident(name, incident, was_open.get((incident.kind, incident.number)))
        for action in after.breaker.actions:
            if action not in before.breaker.actions:
                self.tell(f"{name}: {action.text}")

    def _tell_incident(self, name: str, incident: Incident, was_open: bool | None) -> None:
        if was_open is None or (incident.open and not was_open):
            self.tell(f"{name}: {incident.title}. {incident.summary} {incident.advice}")
        if not incident.open and was_open is not False:
            self.tell(f"{name}: The {incident.kind.words} has ended.")

    def tell(self, text: str) -> None:
        self._err.say(f"{clock(time.time(), 0, seconds=True)}  {text}")
