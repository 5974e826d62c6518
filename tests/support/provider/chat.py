"""OpenAI Chat Completions."""

import json
import time
from collections.abc import Iterator
from typing import ClassVar

from tests.support.provider.reply import Dialect, Json, Reply, sse


class OpenAIChat(Dialect):
    name = "chat"
    finishes: ClassVar = {
        "stop": "stop",
        "tool": "tool_calls",
        "length": "length",
        "filter": "content_filter",
    }
    too_long = (
        "This model's maximum context length is 128000 tokens. However, your messages "
        "resulted in 131072 tokens. Please reduce the length of the messages."
    )

    def whole(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or None}
        if reply.thoughts:
            message["reasoning_content"] = "".join(reply.thoughts)
        if reply.tool:
            function = {"name": reply.tool[0], "arguments": json.dumps(reply.tool[1])}
            call = {"id": f"call_mock{reply.serial}", "type": "function", "function": function}
            message["tool_calls"] = [call]
        return {
            "id": f"chatcmpl-mock{reply.serial}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": reply.model,
            "choices": [{"index": 0, "message": message, "finish_reason": self.finish(reply)}],
            "usage": {  # Cached tokens are part of prompt_tokens.
                "prompt_tokens": reply.prompt_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.prompt_tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
                "completion_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
            },
        }

    def frames(self, reply: Reply) -> Iterator[str]:
        whole = self.whole(reply)
        envelope = {**whole, "object": "chat.completion.chunk", "usage": None}

        def chunk(delta: Json, finish: str | None = None) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return sse({**envelope, "choices": [choice]})

        yield chunk({"role": "assistant", "content": ""})
        for part in reply.thoughts:
            yield chunk({"reasoning_content": part})
        if reply.text:
            yield chunk({"content": reply.text})
        if not reply.finish:
            return
        for call in whole["choices"][0]["message"].get("tool_calls", []):
            yield chunk({"tool_calls": [{"index": 0, **call}]})
        yield chunk({}, self.finish(reply))
        yield sse({**envelope, "choices": [], "usage": whole["usage"]})
        yield "data: [DONE]\n\n"

    def error(self, step: str) -> tuple[int, Json]:
        status, kind, code, message = {
            "overflow": (400, "invalid_request_error", "context_length_exceeded", self.too_long),
            "orphan": (
                400,
                "invalid_request_error",
                None,
                "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.",
            ),
            "quota": (
                429,
                "insufficient_quota",
                "insufficient_quota",
                "You exceeded your current quota, please check your plan and billing details.",
            ),
            "401": (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
            "429": (
                429,
                "tokens",
                "rate_limit_exceeded",
                "Rate limit reached on tokens per min (TPM). Please try again in 1s.",
            ),
            "500": (500, "server_error", None, "The server had an error processing your request."),
            "529": (503, "server_error", None, "The engine is currently overloaded."),
        }[step]
        return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
