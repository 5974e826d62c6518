"""One thing to tell a person."""

from typing import Literal

from msgspec import Struct

Level = Literal["critical", "warning", "resolved", "info"]


class Notice(Struct, frozen=True):
    """Plain text throughout; each service's format escapes it and names the agent."""

    agent: str
    key: str  # an agent's notices with the same key are delivered once, whichever process sends them
    level: Level
    title: str  # "Death loop", without the agent's name
    body: str
    tokens: int | None = None
    window: int | None = None
    advice: str = ""
    # Seen as it happened, so it can only repeat what another process has just sent. An older notice with
    # this key is then another episode that looked the same, as in a log without times that was emptied.
    witnessed: bool = False
