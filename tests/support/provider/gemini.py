"""Gemini generateContent."""

from collections.abc import Iterator
from typing import ClassVar

from tests.support.provider.reply import Dialect, Json, Reply, sse


class Gemini(Dialect):
    name = "gemini"
    finishes: ClassVar = {"stop": "STOP", "tool": "STOP", "length": "MAX_TOKENS", "filter": "SAFETY"}

    def whole(self, reply: Reply) -> Json:
        thoughts = [{"text": part, "thought": True} for part in reply.thoughts]
        return self._chunk(reply, thoughts + self._answer(reply), last=True)

    def frames(self, reply: Reply) -> Iterator[str]:
        for part in reply.thoughts:
            yield sse(self._chunk(reply, [{"text": part, "thought": True}], last=False))
        if reply.finish or reply.text:
            yield sse(self._chunk(reply, self._answer(reply), last=True))

    def _answer(self, reply: Reply) -> list[Json]:
        if reply.tool:
            call = {"name": reply.tool[0], "args": reply.tool[1]}
            return [{"functionCall": call, "thoughtSignature": "c2ln"}]
        return [{"text": reply.text}]

    def _chunk(self, reply: Reply, parts: list[Json], *, last: bool) -> Json:
        candidate: Json = {"content": {"role": "model", "parts": parts}, "index": 0}
        answer_tokens = reply.answer_tokens if last else 0
        if last and reply.finish:
            candidate["finishReason"] = self.finish(reply)
        usage = {  # Cached tokens are part of the prompt; thoughts are not part of candidates.
            "promptTokenCount": reply.prompt_tokens,
            "cachedContentTokenCount": reply.cached_tokens,
            "candidatesTokenCount": answer_tokens,
            "thoughtsTokenCount": reply.reasoning_tokens,
            "totalTokenCount": reply.prompt_tokens + reply.reasoning_tokens + answer_tokens,
        }
        return {
            "candidates": [candidate],
            "usageMetadata": {key: count for key, count in usage.items() if count},
            "modelVersion": reply.model,
            "responseId": f"mock{reply.serial}",
        }

    def error(self, step: str) -> tuple[int, Json]:
        status, name, message = {
            "overflow": (
                400,
                "INVALID_ARGUMENT",
                "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).",
            ),
            "quota": (
                429,
                "RESOURCE_EXHAUSTED",
                "You exceeded your current quota, please check your plan and billing details.",
            ),
            "401": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
            "429": (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
            "500": (500, "INTERNAL", "An internal error has occurred."),
            "529": (503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
        }[step]
        return status, {"error": {"code": status, "message": message, "status": name}}
