"""Ollama's own API. It streams JSON lines unless told not to, and the last one has `done`."""

import json

from wire.dialects.chat import read_message
from wire.dialects.dialect import Ask, Dialect
from wire.dialects.shapes import Json, count, mapping, text
from wire.tally import Tally

_NO_CALLS = ("load", "unload")  # a request with no prompt only manages the model


class Ollama(Dialect):
    name = "ollama"
    streams_lines = True

    def serves(self, path: str) -> bool:
        return path.endswith(("/api/chat", "/api/generate"))

    def ask(self, path: str, request: Json) -> Ask:
        return super().ask(path, request)._replace(streams=request.get("stream") is not False)

    def read(self, data: Json, tally: Tally) -> bool:
        if "done" not in data or data.get("done_reason") in _NO_CALLS:
            return False
        tally.name("", text(data.get("model")))
        message = mapping(data.get("message"))
        if thinking := text(message.get("thinking")) or text(data.get("thinking")):
            tally.add_reasoning(thinking)
        read_message(message, tally)
        tally.add_text(text(data.get("response")))
        if data["done"]:
            tally.saw_sentinel = True
            tally.set_finish(text(data.get("done_reason")))
            tally.prompt_tokens = count(data.get("prompt_eval_count"))
            tally.output_tokens = count(data.get("eval_count"))
        return True

    def error_body(self, message: str) -> Json:
        return {"error": message}

    def error_frame(self, message: str) -> bytes:
        return json.dumps(self.error_body(message)).encode() + b"\n"
