"""opencode's database and log."""

import json

from tests.collectors.harnesses.scribes import SECRET
from tests.collectors.harnesses.writers.writer import KEY, SLOW_DOWN, TOO_LONG, Writer, new_id


class Opencode(Writer):
    folder, project = ".local/share/opencode", "/srv/shop"
    tables = (
        "session (id PRIMARY KEY, parent_id, directory, time_created, time_updated)",
        "message (id PRIMARY KEY, session_id, time_created, data)",
        "part (id PRIMARY KEY, message_id, session_id, time_created, data)",
        "credential (secret)",
    )
    call = None

    def locate(self):
        self.database, self.log = (
            self.home / self.folder / "opencode.db",
            self.home / self.folder / "log/opencode.log",
        )
        provider = json.dumps({"options": {"apiKey": KEY}, "models": {"m1": {"limit": {"context": 200_000}}}})
        (self.home / ".config/opencode").mkdir(parents=True, exist_ok=True)
        (self.home / ".config/opencode/opencode.jsonc").write_text(
            f'// mine\n{{"provider": {{"p": {provider},}}}}'
        )

    def begin(self, parent=None):
        self.session, now = new_id("ses"), self.ms()
        row = {"id": self.session, "parent_id": parent, "directory": self.project}
        return self.row("credential", secret=KEY).row("session", **row, time_created=now, time_updated=now)

    def message(self, role, **fields):
        self.id, now = new_id("msg"), self.ms()
        self.info = {"role": role, "time": {"created": now}, "modelID": "m1", "providerID": "p"} | fields
        return self.row(
            "message", id=self.id, session_id=self.session, time_created=now, data=json.dumps(self.info)
        )

    def part(self, kind, **fields):
        row = {
            "id": new_id("prt"),
            "message_id": self.id,
            "session_id": self.session,
            "time_created": self.ms(),
        }
        return self.row("part", **row, data=json.dumps({"type": kind} | fields))

    def ask(self, **fields):
        """A retry goes on in the message that failed."""
        self.call = self.call or self.message("assistant", **fields)
        return self

    def complete(self, **fields):
        self.call, info = None, self.info | fields | {"time": self.info["time"] | {"completed": self.ms()}}
        return self.update(info)

    def update(self, info):
        return self.sql("UPDATE message SET data = ? WHERE id = ?", json.dumps(info), self.id)

    def stream(self, **fields):
        return self.ask(**fields).part("step-start").part("reasoning", text=SECRET)

    def finish(self, reason, counted=True):
        tokens = (
            {"input": 10, "output": 20, "reasoning": 536, "cache": {"read": self.grow() - 10}}
            if counted
            else {}
        )
        return self.part("step-finish", reason=reason, tokens=tokens).complete(finish=reason, tokens=tokens)

    def prompt(self):
        return self.finalize().message("user").part("text", text=SECRET)

    def finalize(self):
        assert self.call is None, "a failure that is retried needs an ending"
        return self

    def ok(self):
        return self.stream().part("text", text=SECRET).finish("stop")

    def tool(self):
        state = {"status": "completed", "input": {"command": "ls"}, "output": SECRET}
        return (
            self.stream().part("tool", tool="shell", callID=new_id("call"), state=state).finish("tool-calls")
        )

    def cut(self):
        return self.stream().finish("unknown", counted=False)

    def logged(self, error):
        fields = f'session.id={self.session} small=false agent=build error.error="{error}"'
        return self.line(self.log, f'timestamp={self.iso()} level=ERROR message="stream error" {fields}')

    def torn(self):
        """Only some are logged."""
        self.stream()
        if self.tokens % 200:
            self.logged("TypeError: ECONNRESET: The socket connection was closed unexpectedly.")
        return self

    def think(self):
        return self.stream().finish("stop")

    def exhaust(self):
        return self.stream().finish("length")

    def limited(self):
        return self.ask().logged(f"AI_APICallError: {SLOW_DOWN}")

    def overflow(self):
        self.ask().logged(f"AI_APICallError: {TOO_LONG}").complete()
        return self.message("user").part("compaction", auto=True, overflow=True)

    def compact(self):
        self.finalize().message("user").part("compaction", auto=True)
        return self.stream(summary=True).part("text", text=SECRET).finish("stop")
