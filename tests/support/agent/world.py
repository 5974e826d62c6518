"""The small agent under real PM2, and a provider for it that has a real limit on the prompt."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from tests.support.command import COMMAND
from tests.support.provider.script import Script
from tests.support.provider.server import Provider
from tests.support.waiting import wait_for

LIMIT_BYTES = 40_000
STEPS = '[{ pm2 = "stop" }, { archive = "session.json" }, { pm2 = "start" }]'


class LimitedProvider(Provider):
    def answer_to(self, request, model):
        if len(request.body) > LIMIT_BYTES:
            request.step, reply = Script("overflow", 10_000, 0).advance(request.json, model)
            return reply
        if any(message["role"] == "tool" for message in request.json["messages"]):
            request.step, reply = "orphan", Script("overflow", 10_000, 0).advance(request.json, model)[1]
            return reply
        return super().answer_to(request, model)


class RunningAgent:
    def __init__(
        self, pm2, folder, base_url, *, name="sol", options=("--time",), pause_s=0.5, under_run=False
    ):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        script = Path(__file__).with_name("agent.py")
        env = {"BASE_URL": base_url + "/v1", "PAUSE": str(pause_s), "API_KEY": "dummy-key-of-the-agent"}
        tapped = [*COMMAND, "--interpreter", "none", "--", "run", "--", sys.executable, "-u", script]
        command = tapped if under_run else [script, "--interpreter", sys.executable]
        pm2.run("start", "--name", name, *options, *command, cwd=folder, env=env)
        wait_for(lambda: len(self.rows()) >= 2)

    def rows(self):
        """The finish reason or the error of each call."""
        try:
            with closing(
                sqlite3.connect(f"{(self.folder / 'journal.db').as_uri()}?mode=ro", uri=True)
            ) as journal:
                return [row for (row,) in journal.execute("SELECT coalesce(error, finish_reason) FROM turns")]
        except sqlite3.OperationalError:
            return []

    def wedge(self):
        self._deliver("A very long paste. " * (LIMIT_BYTES // 10))

    def poison(self):
        self._deliver('{"role": "tool", "tool_call_id": "call_lost", "content": "No mail."}')

    def _deliver(self, text):
        draft = self.folder / "inbox.draft"
        draft.write_text(text)
        draft.rename(self.folder / "inbox.txt")
