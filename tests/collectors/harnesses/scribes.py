"""Write transcripts as Claude Code, Codex and Gemini CLI do, and read them as turnwatch does."""

import json
import time
import uuid
from datetime import UTC, datetime

from collectors.harnesses.registry import usual_agents
from collectors.monitor import Monitor

SECRET = "the plan is in the blue folder"


class Scribe:
    """Gathers a transcript's lines; `save` appends those that are new."""

    def __init__(self, home, project="/srv/shop", start=None):
        self.home, self.project, self.id = home, project, str(uuid.uuid4())
        self.time = time.time() - 300 if start is None else start
        self.unsaved = b""
        self.begin()

    def stamp(self):
        self.time += 0.25
        return datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"

    def line(self, record):
        self.unsaved += json.dumps(record, separators=(",", ":")).encode() + b"\n"
        return self

    def save(self, size=None):
        size = len(self.unsaved) if size is None else size
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(self.unsaved[:size])
        self.unsaved = self.unsaved[size:]
        return self

    def play(self, *steps):
        for step in steps:
            getattr(self, step)()
        return self


class Claude(Scribe):
    entrypoint = "sdk-cli"

    def begin(self):
        self.path = self.home / ".claude/projects" / self.project.replace("/", "-") / f"{self.id}.jsonl"

    def record(self, kind, **fields):
        own = {"uuid": str(uuid.uuid4()), "timestamp": self.stamp(), "entrypoint": self.entrypoint}
        return self.line(
            {"parentUuid": None, "cwd": self.project, "sessionId": self.id, "type": kind} | own | fields
        )

    def prompt(self, content=SECRET, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def reply(self, *blocks, stop="end_turn", tokens=9000, output=500, message_id=None):
        message = {"id": message_id or f"msg_{uuid.uuid4().hex}", "model": "claude-x", "stop_reason": stop}
        usage = {"input_tokens": 10, "cache_read_input_tokens": tokens - 10, "output_tokens": output}
        for block in blocks:
            self.record("assistant", message=message | {"usage": usage, "content": [block]})
        return self

    def ok(self, tokens=9000):
        return self.reply(THINKING, TEXT, tokens=tokens)

    def tool(self):
        return self.reply(THINKING, tool_use("t1"), stop="tool_use").result("t1")

    def result(self, tool_id, content=SECRET):
        return self.prompt([{"type": "tool_result", "tool_use_id": tool_id, "content": content}])

    def think_only(self):
        return self.reply(THINKING).prompt("[Your previous response had no visible output.]", isMeta=True)

    def cut(self):
        self.reply(THINKING, output=1)
        return self.prompt("Your response above was cut off mid-stream. Go on.", isMeta=True)

    def overflow(self):
        usage, content = {"input_tokens": 0}, [{"type": "text", "text": "Prompt is too long"}]
        message = {"model": "<synthetic>", "usage": usage, "content": content, "stop_reason": "stop_sequence"}
        return self.prompt().record("assistant", message=message, isApiErrorMessage=True)

    def compact(self):
        return self.record("system", subtype="compact_boundary")

    def interrupt(self):
        return self.reply(THINKING, stop=None).prompt("[Request interrupted by user]")


THINKING = {"type": "thinking", "thinking": f"Hm, {SECRET}"}
TEXT = {"type": "text", "text": f"Well, {SECRET}"}


def tool_use(tool_id):
    return {"type": "tool_use", "id": tool_id, "name": "shell", "input": {"command": "ls"}}


class Codex(Scribe):
    version = "0.177.3"
    running_sum = 0

    def begin(self):
        self.path = self.home / f".codex/sessions/2026/01/02/rollout-{self.id}.jsonl"
        self.record("session_meta", id=self.id, cwd=self.project, cli_version=self.version, source="exec")

    def record(self, kind, **payload):
        return self.line({"timestamp": self.stamp(), "type": kind, "payload": payload})

    def item(self, kind, **fields):
        return self.record("response_item", type=kind, **fields)

    def event(self, kind, **fields):
        return self.record("event_msg", type=kind, **fields)

    def prompt(self):
        self.event("task_started", turn_id=str(uuid.uuid4()), model_context_window=100_000)
        return self.item("message", role="user", content=[{"type": "input_text", "text": SECRET}])

    def think(self):
        return self.item("reasoning", summary=[{"type": "summary_text", "text": f"Hm, {SECRET}"}])

    def usage(self, tokens=9000):
        self.running_sum += tokens
        return self.record("token_usage_record", usage={"input_tokens": tokens, "output_tokens": 500})

    def count(self, last=None):
        total = {"input_tokens": self.running_sum, "total_tokens": self.running_sum}
        return self.event("token_count", info={"total_token_usage": total, "last_token_usage": last or {}})

    def ok(self, tokens=9000):
        return self.think().item("message", role="assistant", content=[TEXT]).usage(tokens).count()

    def tool(self):
        self.think().item("function_call", name="shell", call_id="t1", arguments='{"command": "ls"}').usage()
        return self.item("function_call_output", call_id="t1", output=SECRET).count()

    def think_only(self):
        return self.think().usage().count()

    def cut(self):
        return self.think().count()

    def overflow(self):
        self.prompt().count().event("token_count", info={"total_token_usage": {"total_tokens": 100_000}})
        error = {"message": "Codex ran out of room.", "codex_error_info": "context_window_exceeded"}
        return self.event("task_complete", error=error)

    def compact(self):
        return self.count().record("compacted", message=SECRET).count()

    def interrupt(self):
        return self.count().event("turn_aborted", reason="interrupted")


class Gemini(Scribe):
    def begin(self):
        folder = self.home / ".gemini/tmp" / self.project.rpartition("/")[2]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".project_root").write_text(self.project)
        self.path = folder / f"chats/session-{self.id}.jsonl"
        self.line({"sessionId": self.id, "projectHash": "0" * 64, "startTime": self.stamp(), "kind": "main"})

    def message(self, kind, content, **fields):
        self.last = {"id": str(uuid.uuid4()), "timestamp": self.stamp(), "type": kind, "content": content}
        self.last |= fields
        return self.line(self.last)

    def prompt(self):
        return self.message("user", [{"text": SECRET}])

    def ok(self, tokens=9000, text=TEXT["text"]):
        thoughts = [{"subject": "Hm,", "description": SECRET}]
        counts = {"input": tokens, "output": 20, "thoughts": 480}
        return self.message("gemini", text, thoughts=thoughts, tokens=counts, model="gemini-2.5-pro")

    def tool(self):
        call = {"id": f"shell-{uuid.uuid4()}", "name": "shell", "args": {"command": "ls"}}
        result = [{"functionResponse": {"id": call["id"], "response": {"output": SECRET}}}]
        self.ok(text="").line(self.last | {"toolCalls": [call]})
        return self.line(self.last | {"toolCalls": [call | {"result": result}]}).message("user", result)

    def compact(self):
        self.prompt().message("gemini", [{"text": "Got it. Thanks for the additional context!"}]).prompt()
        return self.line({"$patch": {"removeIds": []}})

    def overflow(self):
        self.prompt().line({"$rewindTo": self.last["id"]})
        stamp = self.stamp()
        name = (
            f"gemini-client-error-Turn.run-sendMessageStream-{stamp.replace(':', '-').replace('.', '-')}.json"
        )
        words = "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576)."
        (self.home / "tmp" / name).write_text(json.dumps({"error": {"message": words}, "context": []}))
        return self.line({"$set": {"lastUpdated": stamp}})


class Watch:
    """A live monitor whose clock runs ahead, as if the writer had paused before each look."""

    def __init__(self, spec=None):
        self.monitor, self.now = Monitor(spec or usual_agents()[0]), time.time()

    def start(self):
        while self.monitor.catch_up():
            pass
        self.monitor.go_live(time.time())
        return self

    def look(self, after_s=3.0):
        self.now += after_s
        while self.monitor.poll(self.now):
            pass
        return self.monitor.view(self.now)


def read(spec=None, now=None):
    monitor = Monitor(spec or usual_agents()[0])
    while monitor.catch_up(to_end=True):
        pass
    return monitor.view(now or time.time())


def kinds(view):
    return [str(event.kind) for event in view.events]
