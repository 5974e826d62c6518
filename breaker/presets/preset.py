"""What a preset is. A harness's module has one instance of `Preset`, named `PRESET`."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from breaker.presets.processes import Process, named
from breaker.reset.archive import Archive, Change
from breaker.reset.commands import inherited_environment, run_command
from breaker.reset.failures import NotTried
from breaker.settings import PresetStep
from collectors.harnesses.harness import Harness, SessionFile
from collectors.model.text import one_line

# Starting a harness's own command can take a small machine most of a minute.
_COMMAND_TIMEOUT_S = 120.0


class Target(Struct, frozen=True):
    """The one session that a preset acts on."""

    step: PresetStep
    harness: Harness
    home: Path
    session: SessionFile
    has_siblings: bool = False  # its project has other sessions, which "resume the latest" could land on

    @property
    def name(self) -> str:
        return one_line(self.session.id, 80)

    def change(self, old: dict[str, Any], session_id: str | None = None) -> Change:
        session = self.session
        project = str(session.project) if session.project else None
        return Change(
            self.harness.name, str(self.home), str(session.path), project, session_id or session.id, old
        )

    def run(self, *argv: str, cwd: Path | None = None, home_variable: str | None = None) -> str:
        """Run the harness's own command on this state folder, and return its last line of output."""
        env = inherited_environment()
        if variable := home_variable or self.harness.home_variable:
            # With the usual folder named, Claude Code would look for its settings in another place.
            is_usual = self.home == Path.home() / self.harness.usual_home == self.harness.homes()[0]
            env |= {} if is_usual else {variable: str(self.home)}
        return run_command(argv, cwd or self.home, _COMMAND_TIMEOUT_S, env)


class Preset(ABC):
    program: str  # the harness's command
    does: str  # completes "Clear the session: ..."
    by_hand: str  # what to do about a process that has the session in memory
    caveat: str | None = None  # what a person should know before agreeing
    needs_running = False  # it is the running harness that does it, so no process is in the way
    told_by_terminal = False  # its files never say whether a person is typing, but its process does
    has_undo = True
    repeatable = False  # doing it twice is the same as doing it once

    def check(self, target: Target) -> None:
        """Raise `NotTried`, with what to do instead, if stopping the agent would not be enough."""
        return

    def holders(self, target: Target) -> Sequence[Process]:
        """The processes that may have the session in memory, where no change on disk reaches it."""
        if self.needs_running:
            return []
        return [process for process in named(self.program) if process.may_work_in(target.session.project)]

    @abstractmethod
    def clear(self, target: Target, archive: Archive) -> str:
        """Return what happened. Whatever an undo needs goes into `archive` before anything changes."""

    def reverse(self, target: Target, change: Change, displaced: Archive) -> str:
        """For presets that keep a `Change`. Safe to repeat, and where a kill kept it from being made."""
        raise NotTried(f"this turnwatch cannot reverse a change to {target.harness.title}")

    def need_program(self) -> None:
        if shutil.which(self.program) is None:
            raise NotTried(f"`{self.program}` is not on turnwatch's PATH. Add its folder, or {self.by_hand}")

    def need_only_session(self, target: Target) -> None:
        if target.has_siblings:
            raise NotTried(
                "the project has other sessions, and with this one set aside a resume would silently take "
                f"one of those. Instead, {self.by_hand}, and replace any session id that you have stored"
            )
