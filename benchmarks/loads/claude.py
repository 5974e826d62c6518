"""Transcripts in Claude Code's shape."""

import base64
import json
import random
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.loads.calls import (
    EXHAUSTED,
    OK,
    OVERFLOW,
    Call,
    Totals,
    simulate,
)
from benchmarks.loads.prose import WORDS, Prose, stamp_ms

SESSION_BYTES = 20_000_000


class Transcript:
    """Builds the lines of one Claude Code session."""

    CWD = "/srv/agent"

    def __init__(self, rng: random.Random, prose: Prose, now: float, totals: Totals) -> None:
        self._rng, self._prose, self._totals = rng, prose, totals
        self._parent: str | None = None
        self._cached = 0
        self._needs_prompt = True
        self.now = now
        self.session = self._uuid()

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self._rng.getrandbits(128), version=4))

    def _id(self, prefix: str) -> str:
        return f"{prefix}_01{self._rng.getrandbits(88):022x}"

    def _line(self, kind: str, **fields: object) -> bytes:
        self.now += self._rng.uniform(0.2, 6)
        own = self._uuid()
        record = {
            "parentUuid": self._parent,
            "isSidechain": False,
            "userType": "external",
            "cwd": self.CWD,
            "sessionId": self.session,
            "version": "2.1.0",
            "gitBranch": "main",
            "type": kind,
            **fields,
            "uuid": own,
            "timestamp": stamp_ms(self.now),
        }
        self._parent = own
        return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"

    def _message(self, call: Call) -> dict[str, object]:
        """The fields that every line of one response repeats."""
        rejected = call.kind == OVERFLOW
        fresh, cached = (0, 0) if rejected else (4, min(self._cached, call.prompt - 4))
        usage = {
            "input_tokens": fresh,
            "cache_creation_input_tokens": 0 if rejected else call.prompt - fresh - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": call.output,
        }
        self._totals.update(usage)
        self._cached = call.prompt - fresh
        return {
            "id": self._uuid() if rejected else self._id("msg"),
            "type": "message",
            "role": "assistant",
            "model": "<synthetic>" if rejected else "claude-sonnet-4-5-20250929",
            "stop_sequence": "" if rejected else None,
            "usage": usage,
        }

    def _response(self, call: Call) -> Iterator[bytes]:
        rng, prose = self._rng, self._prose
        thought = prose.block(min(call.reasoning * 2, 60_000))
        signature = base64.b64encode(rng.randbytes(240)).decode()
        blocks: list[dict[str, object]] = [{"type": "thinking", "thinking": thought, "signature": signature}]
        if call.text:
            blocks.append({"type": "text", "text": prose.block(call.text)})
        tool_ids = [self._id("toolu") for _ in range(call.tools)]
        for tool_id in tool_ids:
            command = {"command": f"grep -rn {rng.choice(WORDS)} src"}
            blocks.append({"type": "tool_use", "id": tool_id, "name": "Bash", "input": command})

        stop = "tool_use" if call.tools else "end_turn" if call.kind == OK else "max_tokens"
        message, request = self._message(call), self._id("req")
        for block in blocks:
            reason = stop if block is blocks[-1] else None
            body = {**message, "content": [block], "stop_reason": reason}
            yield self._line("assistant", message=body, requestId=request)
        for tool_id in tool_ids:
            text = prose.block(min(int(rng.lognormvariate(7.5, 1.3)), 200_000))
            result = {"tool_use_id": tool_id, "type": "tool_result", "content": text}
            yield self._line(
                "user",
                message={"role": "user", "content": [result]},
                toolUseResult={"stdout": text, "stderr": "", "interrupted": False},
            )

    def lines(self, call: Call) -> Iterator[bytes]:
        if self._needs_prompt:
            wake = f"Auto-wake: {self._prose.line(80)}"
            yield self._line("user", message={"role": "user", "content": wake})
        self._needs_prompt = not call.tools
        if call.kind == OVERFLOW:
            content = [{"type": "text", "text": "Prompt is too long"}]
            body = {**self._message(call), "content": content, "stop_reason": "stop_sequence"}
            yield self._line("assistant", message=body, error="invalid_request", isApiErrorMessage=True)
        else:
            yield from self._response(call)
        if call.reset_after:
            self._parent, self._cached = None, 0
            yield self._line(
                "system",
                subtype="compact_boundary",
                content="Conversation compacted",
                level="info",
                compactMetadata={"trigger": "auto", "preTokens": call.prompt},
            )


def write_claude(out: Path, size: int, now: float, rng: random.Random) -> Totals:
    """No premature ends here: a null stop_reason is normal in these transcripts."""
    prose = Prose(rng)
    calls = simulate(rng, (EXHAUSTED,))
    totals: Totals = Counter()
    project = out / "projects" / Transcript.CWD.replace("/", "-")
    project.mkdir(parents=True)
    written = 0
    while written < size:
        transcript = Transcript(rng, prose, now, totals)
        limit = min(size, written + SESSION_BYTES)
        with (project / f"{transcript.session}.jsonl").open("wb") as stream:
            for call in calls:
                for line in transcript.lines(call):
                    written += stream.write(line)
                    totals["lines"] += 1
                totals[call.kind] += 1
                totals["resets"] += call.reset_after
                if written >= limit and call.kind == OK:
                    break
        totals["sessions"] += 1
        now = transcript.now + 60
    return totals
