"""The APIs that the guard and the recorder understand, a file each."""

from wire.dialects.anthropic import Anthropic
from wire.dialects.chat import Chat
from wire.dialects.dialect import Dialect
from wire.dialects.gemini import Gemini
from wire.dialects.interactions import Interactions
from wire.dialects.ollama import Ollama
from wire.dialects.responses import Responses

_DIALECTS = (Anthropic(), Chat(), Responses(), Gemini(), Interactions(), Ollama())


def dialect_for(method: str, path: str) -> Dialect | None:
    """None for a request that is no call to a model."""
    return next((one for one in _DIALECTS if method == "POST" and one.serves(path.rstrip("/"))), None)
