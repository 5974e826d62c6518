"""OpenAI Responses. It has no finish reason: the last event repeats the whole response with its status."""

from wire.dialects.chat import read_usage
from wire.dialects.dialect import Dialect
from wire.dialects.shapes import Json, error_words, mapping, mappings, text
from wire.tally import Tally

_FINAL = ("completed", "incomplete", "failed", "cancelled")
_NOT_TOOL_CALLS = ("", "message", "reasoning", "compaction", "mcp_list_tools")


class Responses(Dialect):
    name = "openai-responses"
    error_event = "error"

    def serves(self, path: str) -> bool:
        return path.endswith("/responses")

    def read(self, data: Json, tally: Tally) -> bool:
        family, _, event = text(data.get("type")).partition(".")
        if data.get("object") == "response":
            _read_response(data, text(data.get("status")), tally)
        elif family != "response":
            return False
        elif event in ("output_text.delta", "refusal.delta"):
            tally.add_text(text(data.get("delta")))
        elif event in ("reasoning_text.delta", "reasoning_summary_text.delta"):
            tally.add_reasoning(text(data.get("delta")))
        elif event == "output_item.added":
            _read_item(mapping(data.get("item")), tally)
        else:
            _read_response(mapping(data.get("response")), event, tally)
        return True

    def error_body(self, message: str) -> Json:
        # The event's fields are flat, but OpenAI's SDKs raise only on a nested `error`.
        flat = {"code": "server_error", "message": message, "param": None}
        return {"type": "error", **flat, "error": {"type": "server_error", **flat}}


def _read_response(response: Json, status: str, tally: Tally) -> None:
    tally.name(text(response.get("id")), text(response.get("model")))
    if status not in _FINAL:
        return
    tally.set_finish(text(mapping(response.get("incomplete_details")).get("reason")) or status)
    read_usage(mapping(response.get("usage")), tally, sent="input", received="output")
    if status == "failed":
        tally.error = error_words(response.get("error"))
    if not tally.has_answer:  # it was not streamed piece by piece
        for item in mappings(response.get("output")):
            _read_item(item, tally)


def _read_item(item: Json, tally: Tally) -> None:
    kind = text(item.get("type"))
    tally.has_reasoning |= kind == "reasoning"
    if kind not in _NOT_TOOL_CALLS:
        tally.add_tool_call(text(item.get("name")) or kind.removesuffix("_call"))
    for part in mappings(item.get("content")) if kind == "message" else ():
        tally.add_text(text(part.get("text")) + text(part.get("refusal")))
