"""What a context is made of, in bytes. Tokens are known only for the whole."""

from msgspec import Struct

LARGEST_ITEMS = 5


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    what: str  # "web_fetch result"
    bytes: int
    turn: int | None = None


class Makeup(Struct, frozen=True, omit_defaults=True, gc=False):
    system: int | None = None
    tool_definitions: int | None = None
    conversation: int = 0
    tool_results: int = 0
    largest: tuple[Item, ...] = ()
