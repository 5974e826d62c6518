"""Gemini generateContent. There is no sentinel: a candidate ends with its `finishReason`."""

from wire.dialects.dialect import Ask, Dialect
from wire.dialects.shapes import Json, count, mapping, mappings, text
from wire.tally import Tally

_STREAMING = ":streamGenerateContent"
_OWN_FIELDS = frozenset({"candidates", "promptFeedback", "usageMetadata"})
_TOOL_PARTS = frozenset({"functionCall", "executableCode", "toolCall"})
_MEDIA_PARTS = frozenset({"inlineData", "fileData"})


class Gemini(Dialect):
    name = "gemini"

    def serves(self, path: str) -> bool:
        return path.endswith((_STREAMING, ":generateContent"))

    def ask(self, path: str, request: Json) -> Ask:
        model = text(request.get("model")) or path.rpartition("/")[2].partition(":")[0]
        choices = count(mapping(request.get("generationConfig")).get("candidateCount"))
        return Ask(model, path.endswith(_STREAMING), choices or 1)

    def read(self, data: Json, tally: Tally) -> bool:
        data = mapping(data.get("response")) or data  # Code Assist wraps every chunk
        if not _OWN_FIELDS & data.keys():
            return False
        tally.name(text(data.get("responseId")), text(data.get("modelVersion")))
        for candidate in mappings(data.get("candidates")):
            for part in mappings(mapping(candidate.get("content")).get("parts")):
                _read_part(part, tally)
            tally.set_finish(text(candidate.get("finishReason")), count(candidate.get("index")) or 0)
        # A blocked prompt gets no candidate, and so no finish reason, but nothing was cut.
        if blocked := text(mapping(data.get("promptFeedback")).get("blockReason")):
            tally.choices_asked = 1
            tally.set_finish("BLOCKED" if blocked == "OTHER" else blocked)
        _read_usage(mapping(data.get("usageMetadata")), tally)
        return True

    def error_body(self, message: str) -> Json:
        return {"error": {"code": 502, "message": message, "status": "UNAVAILABLE"}}


def _read_part(part: Json, tally: Tally) -> None:
    if part.get("thought"):
        tally.add_reasoning(text(part.get("text")))
    elif _TOOL_PARTS & part.keys():
        tally.add_tool_call(text(mapping(part.get("functionCall")).get("name")))
    elif _MEDIA_PARTS & part.keys():
        tally.add_media()
    else:
        tally.add_text(text(part.get("text")))


def _read_usage(usage: Json, tally: Tally) -> None:
    """Chunks repeat the running totals, and leave out what is zero."""
    tally.prompt_tokens = count(usage.get("promptTokenCount")) or tally.prompt_tokens
    tally.cached_tokens = count(usage.get("cachedContentTokenCount")) or tally.cached_tokens
    tally.output_tokens = count(usage.get("candidatesTokenCount")) or tally.output_tokens
    tally.reasoning_tokens = count(usage.get("thoughtsTokenCount")) or tally.reasoning_tokens
