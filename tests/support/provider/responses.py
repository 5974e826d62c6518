"""OpenAI Responses."""

import json
import time
from collections.abc import Iterator
from typing import ClassVar

from tests.support.provider.chat import OpenAIChat
from tests.support.provider.reply import Json, Reply, ToolCall, sse


class OpenAIResponses(OpenAIChat):
    name = "responses"
    finishes: ClassVar = {
        "stop": "completed",
        "tool": "completed",
        "length": "max_output_tokens",
        "filter": "content_filter",
    }
    too_long = "Your input exceeds the context window of this model. Please adjust your input and try again."

    def whole(self, reply: Reply) -> Json:
        output: list[Json] = []
        if reply.thoughts:
            summary = [{"type": "summary_text", "text": "".join(reply.thoughts)}]
            output.append({"id": f"rs_mock{reply.serial}", "type": "reasoning", "summary": summary})
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            item = {"id": f"msg_mock{reply.serial}", "type": "message", "status": "completed"}
            output.append({**item, "role": "assistant", "content": content})
        if reply.tool:
            output.append(self._tool_item(reply.tool, reply.serial))
        incomplete = reply.finish in ("length", "filter")
        return {
            "id": f"resp_mock{reply.serial}",
            "object": "response",
            "created_at": int(time.time()),
            "model": reply.model,
            "status": "incomplete" if incomplete else "completed",
            "incomplete_details": {"reason": self.finish(reply)} if incomplete else None,
            "error": None,
            "output": output,
            "usage": {  # Cached tokens are part of input_tokens.
                "input_tokens": reply.prompt_tokens,
                "input_tokens_details": {"cached_tokens": reply.cached_tokens},
                "output_tokens": reply.output_tokens,
                "output_tokens_details": {"reasoning_tokens": reply.reasoning_tokens},
                "total_tokens": reply.prompt_tokens + reply.output_tokens,
            },
        }

    def frames(self, reply: Reply) -> Iterator[str]:
        for number, (kind, fields) in enumerate(self._events(reply)):
            yield sse({"type": f"response.{kind}", "sequence_number": number, **fields}, named=True)

    def failed_frames(self, reply: Reply, step: str) -> list[str]:
        """A streamed Responses call reports overflow inside an HTTP 200."""
        error = self.error(step)[1]["error"]
        failed = {**self._opening(reply), "status": "failed", "error": error}
        created = {"type": "response.created", "sequence_number": 0}
        return [
            sse({**created, "response": self._opening(reply)}, named=True),
            sse({"type": "response.failed", "sequence_number": 1, "response": failed}, named=True),
        ]

    def _tool_item(self, tool: ToolCall, serial: int) -> Json:
        namespace, _, name = tool[0].rpartition(".")
        item = {"id": f"fc_mock{serial}", "call_id": f"call_mock{serial}", "status": "completed"}
        item |= {"namespace": namespace, "name": name} if namespace else {"name": name}
        if isinstance(tool[1], str):
            return {**item, "type": "custom_tool_call", "input": tool[1]}
        return {**item, "type": "function_call", "arguments": json.dumps(tool[1])}

    def _opening(self, reply: Reply) -> Json:
        blank: Json = {"output": [], "usage": None, "incomplete_details": None}
        return {**self.whole(reply), "status": "in_progress", **blank}

    def _events(self, reply: Reply) -> Iterator[tuple[str, Json]]:
        response = self.whole(reply)
        yield "created", {"response": self._opening(reply)}
        for index, item in enumerate(response["output"]):
            where = {"item_id": item["id"], "output_index": index}
            if item["type"] == "reasoning":
                yield "output_item.added", {"output_index": index, "item": {**item, "summary": []}}
                where["summary_index"] = 0
                part = {"type": "summary_text", "text": ""}
                yield "reasoning_summary_part.added", {**where, "part": part}
                for thought in reply.thoughts:
                    yield "reasoning_summary_text.delta", {**where, "delta": thought}
                if not reply.finish and not reply.text:
                    return
                yield "reasoning_summary_part.done", {**where, "part": item["summary"][0]}
            elif item["type"] == "message":
                yield "output_item.added", {"output_index": index, "item": {**item, "content": []}}
                where["content_index"] = 0
                yield "content_part.added", {**where, "part": {**item["content"][0], "text": ""}}
                yield "output_text.delta", {**where, "delta": reply.text}
                if not reply.finish:
                    return
                yield "content_part.done", {**where, "part": item["content"][0]}
            elif item["type"] == "custom_tool_call":
                yield "output_item.added", {"output_index": index, "item": {**item, "input": ""}}
            else:
                blank = {**item, "arguments": ""}
                yield "output_item.added", {"output_index": index, "item": blank}
                yield "function_call_arguments.delta", {**where, "delta": item["arguments"]}
            yield "output_item.done", {"output_index": index, "item": item}
        yield response["status"], {"response": response}
