"""Claude Code's own /clear opens a new session without a model call, and `--continue` then picks that."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from breaker.files import read_regular
from breaker.presets.preset import Preset, Target
from breaker.presets.processes import Process, running
from breaker.reset.archive import Archive
from breaker.reset.failures import NotTried, StepFailed

# Before this version, a script's `/clear` is not a command.
_FIRST_VERSION = (2, 1, 117)


class ClaudeCodePreset(Preset):
    program = "claude"
    does = "run `claude -p /clear --continue` in its project"
    has_undo = False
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
        self._need_version(target)
        folder = target.session.path.parent
        before = set(folder.glob("*.jsonl"))
        target.run(self.program, "-p", "/clear", "--continue", cwd=target.session.project)
        if set(folder.glob("*.jsonl")) <= before:
            raise StepFailed(
                "Claude Code began no new session, so --continue still resumes the old one. "
                "Run it once without --continue"
            )
        return f"the next --continue starts afresh; the old session is {target.name}"

    def _need_version(self, target: Target) -> None:
        """A wrapper may not say its version. Then only the new transcript shows that it worked."""
        found = None
        with suppress(StepFailed):
            found = re.match(r"(\d+)\.(\d+)\.(\d+)", target.run(self.program, "--version"))
        if found and tuple(map(int, found.groups())) < _FIRST_VERSION:
            raise NotTried(
                f"Claude Code {found[0]} has no /clear for scripts. "
                f"Upgrade it to {'.'.join(map(str, _FIRST_VERSION))} or later, or run it once without --continue"
            )


def _announced_pids(target: Target) -> Iterator[int]:
    """A process may be named for its version, but it leaves this file while it lives."""
    for path in target.home.glob("sessions/*.json"):
        with suppress(OSError, ValueError, TypeError, KeyError):
            yield int(json.loads(read_regular(path))["pid"])


PRESET = ClaudeCodePreset()
