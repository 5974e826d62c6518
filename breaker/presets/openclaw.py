"""OpenClaw's gateway resets a session on request. Its database has derived tables, so it is only read."""

import json
import sqlite3

from breaker.presets.preset import Preset, Target
from breaker.reset.archive import Archive
from breaker.reset.failures import NotTried
from collectors.model.text import one_line
from collectors.sources.sqlite import look


class OpenClawPreset(Preset):
    program = "openclaw"
    does = "run `openclaw gateway call sessions.reset`"
    by_hand = "send /new in the session's chat"
    needs_running = True
    caveat = "It needs the gateway running. OpenClaw keeps the transcript, but an undo cannot resume it."

    def check(self, target: Target) -> None:
        self.need_program()
        _key_of(target)

    def clear(self, target: Target, archive: Archive) -> str:
        key = _key_of(target)
        call = ("gateway", "call", "sessions.reset", "--params", json.dumps({"key": key}))
        target.run(self.program, *call, home_variable="OPENCLAW_STATE_DIR")
        return f"the gateway reset {one_line(key)}"


def _key_of(target: Target) -> str:
    """The gateway knows a session by the key of its chat."""
    query = "SELECT session_key FROM session_nodes WHERE current_session_id = ?"
    session, row = target.session, None
    if session.path.suffix == ".sqlite":
        try:
            row = look(session.path, lambda database: database.execute(query, (session.id,)).fetchone())
        except (OSError, sqlite3.Error) as error:
            raise NotTried(f"cannot read OpenClaw's sessions: {one_line(str(error))}") from None
    if row is None:
        raise NotTried(
            f"no chat is known to be on session {target.name}. If one is, {OpenClawPreset.by_hand}"
        )
    return str(row[0])


PRESET = OpenClawPreset()
