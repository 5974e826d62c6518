"""The APIs whose streams the guard understands, a file each."""

from guard.dialects.anthropic import Anthropic
from guard.dialects.chat import Chat
from guard.dialects.dialect import Dialect
from guard.dialects.gemini import Gemini
from guard.dialects.responses import Responses

_DIALECTS = (Anthropic(), Chat(), Responses(), Gemini())


def dialect_for(method: str, path: str) -> Dialect | None:
    """None for a request that is no call to a model."""
    return next((one for one in _DIALECTS if method == "POST" and one.serves(path.rstrip("/"))), None)
