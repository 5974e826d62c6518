"""The APIs whose streams the guard understands, a file each."""

from wire.dialects.anthropic import Anthropic
from wire.dialects.chat import Chat
from wire.dialects.dialect import Dialect
from wire.dialects.gemini import Gemini
from wire.dialects.responses import Responses

_DIALECTS = (Anthropic(), Chat(), Responses(), Gemini())


def dialect_for(method: str, path: str) -> Dialect | None:
    """None for a request that is no call to a model."""
    return next((one for one in _DIALECTS if method == "POST" and one.serves(path.rstrip("/"))), None)
