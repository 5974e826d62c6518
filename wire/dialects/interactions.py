"""Gemini's Interactions. A reply is a list of steps, and its status stands for the finish reason."""

from wire.dialects.dialect import Dialect
from wire.dialects.shapes import Json, count, error_words, mapping, mappings, text
from wire.tally import Tally

_FINISHES = {
    "completed": "completed",
    "requires_action": "function_call",
    "incomplete": "max_tokens",
    "budget_exceeded": "max_tokens",
    "requires_continuation": "continuation",
    "failed": "failed",
    "cancelled": "cancelled",
}
_MEDIA = ("image", "audio", "video", "document")


class Interactions(Dialect):
    name = "gemini-interactions"
    error_event = "error"

    def serves(self, path: str) -> bool:
        return path.endswith("/interactions")

    def read(self, data: Json, tally: Tally) -> bool:
        match text(data.get("event_type")).split("."):
            case ["step", "start"]:
                _read_step(mapping(data.get("step")), tally)
            case ["step", "delta"]:
                _read_content(mapping(data.get("delta")), tally)
            case ["step", _] | ["interaction", "status_update"]:
                pass
            case ["interaction", _]:
                _read_interaction(mapping(data.get("interaction")), tally)
            case [""] if "status" in data and ("steps" in data or data.get("object") == "interaction"):
                _read_interaction(data, tally)
            case _:
                return False
        return True

    def error_body(self, message: str) -> Json:
        return {"event_type": "error", "error": {"code": "unavailable", "message": message}}


def _read_interaction(interaction: Json, tally: Tally) -> None:
    tally.name(text(interaction.get("id")), text(interaction.get("model")))
    if (finish := _FINISHES.get(text(interaction.get("status")))) is None:
        return
    tally.set_finish(finish)
    if errors := mappings(interaction.get("errors")):
        tally.error = error_words(errors[0])
    for step in () if tally.has_answer else mappings(interaction.get("steps")):
        _read_step(step, tally)
    usage = mapping(interaction.get("usage"))
    tally.prompt_tokens = count(usage.get("total_input_tokens"))
    tally.cached_tokens = count(usage.get("total_cached_tokens"))
    tally.output_tokens = count(usage.get("total_output_tokens"))
    tally.reasoning_tokens = count(usage.get("total_thought_tokens"))


def _read_step(step: Json, tally: Tally) -> None:
    kind = text(step.get("type"))
    if kind.endswith("_call"):
        tally.add_tool_call(text(step.get("name")) or kind.removesuffix("_call"))
    tally.has_reasoning |= kind == "thought"
    for content in mappings(step.get("content")) if kind == "model_output" else ():
        _read_content(content, tally)


def _read_content(content: Json, tally: Tally) -> None:
    kind = content.get("type")
    if kind == "text":
        tally.add_text(text(content.get("text")))
    elif kind == "thought_summary":
        tally.add_reasoning(text(mapping(content.get("content")).get("text")))
    elif kind in _MEDIA:
        tally.add_media()
