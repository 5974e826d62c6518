"""Claude Code's own /clear opens a new session without a model call, and `--continue` then picks that."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from breaker.files import read_regular
from breaker.presets.preset import Preset, Target
from breaker.presets.processes import Process, running
from breaker.reset.archive import Archive
from breaker.reset.failures import NotTried


class ClaudeCodePreset(Preset):
    program = "claude"
    does = "run `claude -p /clear --continue` in its project"
    by_hand = "type /clear in Claude Code"
    caveat = (
        "The new session has a new id, so a script that resumes by id stays on the old one. "
        "There is no undo: `claude --resume ID` goes back."
    )

    def check(self, target: Target) -> None:
        self.need_program()
        if target.session.project is None or not target.session.project.is_dir():
            raise NotTried("the folder that the session began in is gone. Start it without --continue")

    def holders(self, target: Target) -> Sequence[Process]:
        """Any other session in the project would be the latest again as soon as it writes."""
        announced = set(_announced_pids(target))
        return [
            process
            for process in running()
            if (process.pid in announced or process.is_named(self.program))
            and process.may_work_in(target.session.project)
        ]

    def clear(self, target: Target, archive: Archive) -> str:
        target.run(self.program, "-p", "/clear", "--continue", cwd=target.session.project)
        return f"the next --continue starts afresh; the old session is {target.name}"


def _announced_pids(target: Target) -> Iterator[int]:
    """A process may be named for its version, but it leaves this file while it lives."""
    for path in target.home.glob("sessions/*.json"):
        with suppress(OSError, ValueError, TypeError, KeyError):
            yield int(json.loads(read_regular(path))["pid"])


PRESET = ClaudeCodePreset()
