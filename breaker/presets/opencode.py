"""opencode's server opens an empty session on request, and that is the one that `--continue` then picks."""

from urllib.parse import urlencode

from msgspec.structs import replace

from breaker.presets.preset import Preset, Target
from breaker.reset.archive import Archive
from breaker.reset.failures import NotTried
from breaker.reset.hooks import call_hook
from breaker.settings import HttpStep, Secret


class OpencodePreset(Preset):
    program = "opencode"
    does = "ask its server for a new one"
    has_undo = False
    by_hand = "type /new in opencode, or run it once without --continue"
    needs_running = True
    caveat = (
        "A client that is open, or that names the session, stays on the old one. "
        "There is no undo: `opencode --session ID` goes back."
    )

    def check(self, target: Target) -> None:
        self._server(target)

    def clear(self, target: Target, archive: Archive) -> str:
        server, project = self._server(target), target.session.project
        query = f"?{urlencode({'directory': bytes(project)})}" if project else ""
        call_hook(replace(server, url=Secret(f"{server.url.reveal().rstrip('/')}/session{query}")))
        return f"the next --continue starts afresh; the old session is {target.name}"

    def _server(self, target: Target) -> HttpStep:
        if target.step.server is None:
            raise NotTried(
                f"only opencode itself can open a session: {self.by_hand}. If `opencode serve` is running, "
                'name it in the step: { preset = true, server = "http://127.0.0.1:4096" }'
            )
        return target.step.server


PRESET = OpencodePreset()
