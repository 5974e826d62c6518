"""What the guard and the recorder have to know of one provider's API."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from wire import sse
from wire.dialects.shapes import Json, count, text
from wire.tally import Tally

VERTEX_METHODS = (":rawPredict", ":streamRawPredict")  # for the models of other publishers


class Ask(NamedTuple):
    """What a request asks for."""

    model: str | None = None
    streams: bool = False
    choices: int = 1
    repeatable: bool = True


class Dialect(ABC):
    name: str
    error_event: str | None = None  # the name of the frame that carries an error
    streams_lines = False  # it streams JSON lines, and not Server-Sent Events

    @abstractmethod
    def serves(self, path: str) -> bool: ...

    @abstractmethod
    def read(self, data: Json, tally: Tally) -> bool:
        """Count one frame, or a reply that was not streamed. False if it is not of this dialect."""

    @abstractmethod
    def error_body(self, message: str) -> Json:
        """A failure of the server, in the shape that this dialect's clients raise."""

    def ask(self, path: str, request: Json) -> Ask:
        in_path = path.rpartition("/")[2].partition(":")[0] if path.endswith(VERTEX_METHODS) else None
        model = text(request.get("model")) or in_path
        # The server goes on with these after their stream has ended, so asking again would run them twice.
        repeatable = not request.get("background") and not request.get("conversation")
        return Ask(model, request.get("stream") is True, count(request.get("n")) or 1, repeatable)

    def error_frame(self, message: str) -> bytes:
        return sse.encode(self.error_body(message), self.error_event)
