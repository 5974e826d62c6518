"""Anthropic Messages."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar

from tests.support.provider.reply import Dialect, Json, Reply, sse


class Anthropic(Dialect):
    name = "anthropic"
    finishes: ClassVar = {"stop": "end_turn", "tool": "tool_use", "length": "max_tokens", "filter": "refusal"}

    def whole(self, reply: Reply) -> Json:
        content: list[Json] = []
        if reply.thoughts:
            thinking = "".join(reply.thoughts)
            content.append({"type": "thinking", "thinking": thinking, "signature": "c2ln"})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        if reply.tool:
            name, arguments = reply.tool
            call_id = f"toolu_mock{reply.serial}"
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        uncached = reply.prompt_tokens - reply.cached_tokens
        return {
            "id": f"msg_mock{reply.serial}",
            "type": "message",
            "role": "assistant",
            "model": reply.model,
            "content": content,
            "stop_reason": self.finish(reply),
            "stop_sequence": None,
            "usage": {  # The three input counts are disjoint: add them up.
                "input_tokens": uncached - uncached // 2,
                "cache_creation_input_tokens": uncached // 2,
                "cache_read_input_tokens": reply.cached_tokens,
                "output_tokens": reply.output_tokens,
                "output_tokens_details": {"thinking_tokens": reply.reasoning_tokens},
            },
        }

    def frames(self, reply: Reply) -> Iterator[str]:
        def event(kind: str, **fields: Any) -> str:
            return sse({"type": kind, **fields}, named=True)

        message = self.whole(reply)
        usage = {**message["usage"], "output_tokens": 1}
        del usage["output_tokens_details"]
        opening: Json = {**message, "content": [], "stop_reason": None, "usage": usage}
        yield event("message_start", message=opening)
        for index, block in enumerate(message["content"]):
            breaks = not reply.finish and block is message["content"][-1]
            if block["type"] == "thinking":
                blank = {**block, "thinking": "", "signature": ""}
                deltas = [{"type": "thinking_delta", "thinking": part} for part in reply.thoughts]
                if not breaks:
                    deltas.append({"type": "signature_delta", "signature": block["signature"]})
            elif block["type"] == "text":
                blank = {**block, "text": ""}
                deltas = [{"type": "text_delta", "text": block["text"]}]
            else:
                blank = {**block, "input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
            yield event("content_block_start", index=index, content_block=blank)
            for delta in deltas:
                yield event("content_block_delta", index=index, delta=delta)
            if breaks:
                return
            yield event("content_block_stop", index=index)
        stop = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=stop, usage=message["usage"])
        yield event("message_stop")

    def error(self, step: str) -> tuple[int, Json]:
        status, kind, message = {
            "overflow": (
                400,
                "invalid_request_error",
                "prompt is too long: 1048900 tokens > 1000000 maximum",
            ),
            "quota": (
                400,
                "invalid_request_error",
                "Your credit balance is too low to access the Anthropic API.",
            ),
            "401": (401, "authentication_error", "invalid x-api-key"),
            "429": (429, "rate_limit_error", "This request would exceed your rate limit."),
            "500": (500, "api_error", "Internal server error"),
            "529": (529, "overloaded_error", "Overloaded"),
        }[step]
        return status, {"type": "error", "error": {"type": kind, "message": message}}
