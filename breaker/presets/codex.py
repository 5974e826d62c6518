"""Codex archives a session reversibly, but `resume --last` then takes the next older one, if there is one."""

from collections.abc import Sequence

from breaker.presets.preset import Preset, Target
from breaker.presets.processes import Process, named
from breaker.reset.archive import Archive, Change


class CodexPreset(Preset):
    program = "codex"
    does = "run `codex archive` on it, if it is the project's only one"
    by_hand = "type /new in Codex, or run `codex exec` once without `resume`"
    caveat = "`resume --last` then starts afresh, but resuming by this session's id fails until an undo."

    def check(self, target: Target) -> None:
        self.need_only_session(target)
        self.need_program()

    def holders(self, target: Target) -> Sequence[Process]:
        return [process for process in named(self.program) if process.may_have_open(target.session.path)]

    def clear(self, target: Target, archive: Archive) -> str:
        archive.keep(target.change({}))
        target.run(self.program, "archive", "--", target.session.id)
        return f"Codex archived session {target.name}"

    def reverse(self, target: Target, change: Change, displaced: Archive) -> str:
        if not target.session.path.exists():
            self.need_program()
            target.run(self.program, "unarchive", "--", change.session)
        return f"session {target.name} is back; if a newer one has begun, resume it by its id"


PRESET = CodexPreset()
