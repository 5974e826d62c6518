"""Gemini CLI can only delete a session. Moving it aside is safe where no older one would take its place."""

from breaker.files import shown
from breaker.presets.preset import Preset, Target
from breaker.reset.archive import Archive


class GeminiCliPreset(Preset):
    program = "gemini"
    does = "archive its transcript, if it is the project's only one"
    by_hand = "type /clear in Gemini CLI, or run it once without --resume"
    told_by_terminal = True
    caveat = "`--resume latest` then starts afresh, but resuming by this session's id fails until an undo."

    def check(self, target: Target) -> None:
        self.need_only_session(target)

    def clear(self, target: Target, archive: Archive) -> str:
        archive.take([target.session.path])
        return f"session {target.name} was moved to {shown(archive.folder)}"


PRESET = GeminiCliPreset()
