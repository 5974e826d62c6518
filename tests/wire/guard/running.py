"""The guard as its own process, and the requests that tests and the benchmark send through it."""

import json
import os
import signal
import tempfile
from pathlib import Path

import httpx

from tests.support.forking import Fork
from tests.support.waiting import TIMEOUT_S, wait_for

PATHS = {
    "anthropic": "/v1/messages",
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "gemini": "/v1beta/models/toy:streamGenerateContent?alt=sse",
}


class RunningGuard:
    def __init__(self, upstream, *options, journal="guard.jsonl"):
        self._home = tempfile.TemporaryDirectory(prefix="tw")
        home = Path(self._home.name)
        self.journal = home / journal
        self._errors = home / "stderr"
        command = [
            "guard",
            "--upstream",
            upstream,
            "--port",
            "0",
            "--journal",
            self.journal,
            "--backoff",
            "0",
        ]
        env = {"HOME": str(home), "TMPDIR": str(home), "PM2_HOME": str(home / ".pm2")}
        reading, writing = os.pipe()
        self._output = os.fdopen(reading)
        with os.fdopen(writing, "w") as output, self._errors.open("w") as errors:
            self.process = Fork([*command, *options], output, errors, cwd=home, env=env)
        self.greeting = self._output.readline()
        assert self.greeting, self.said
        self.url = self.greeting.split()[-1]
        # It speaks plain HTTP, and certificates are slow to load.
        self.http = httpx.Client(base_url=self.url, timeout=TIMEOUT_S, trust_env=False, verify=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()
        said = self.said
        self._home.cleanup()
        assert "Traceback" not in said, said
        assert "Please report" not in said, said

    @property
    def said(self):
        return self._errors.read_text()

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self._output.close()
        return self.process.wait(TIMEOUT_S)

    def records(self, at_least=0):
        def lines():
            return self.journal.read_text().split("\n")[:-1] if self.journal.exists() else []

        wait_for(lambda: len(lines()) >= at_least)
        return [json.loads(line) for line in lines()]

    def outcomes(self, at_least):
        return [record["outcome"] for record in self.records(at_least)]

    def stream(self, dialect="chat", **request):
        return self.http.stream("POST", PATHS[dialect], json={"model": "toy", "stream": True, **request})

    def ask(self, dialect="chat", **request):
        """The response, its body as far as it came, and whether HTTP ended properly."""
        body = b""
        with self.stream(dialect, **request) as response:
            try:
                for chunk in response.iter_bytes():
                    body += chunk
            except httpx.RemoteProtocolError:
                return response, body, False
        return response, body, True
