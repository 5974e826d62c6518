"""What a context is made of, in bytes. Tokens are known only for the whole."""

from msgspec import Struct

LARGEST_ITEMS = 10
PROMPT, REPLY, RESULT = "prompt", "reply", " result"


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    what: str  # "web_fetch result"
    bytes: int
    turn: int | None = None
    time: float | None = None  # of the call that it came with

    @property
    def is_result(self) -> bool:
        return self.what.endswith(RESULT)


class Makeup(Struct, frozen=True, omit_defaults=True, gc=False):
    system: int | None = None
    tool_definitions: int | None = None
    conversation: int = 0
    tool_results: int = 0
    largest: tuple[Item, ...] = ()


class Parts(Struct, frozen=True):
    """In tokens, and always an estimate."""

    system: int  # the system prompt and the tools' definitions
    conversation: int
    tool_results: int
    earlier: int = 0  # what was there when the record begins, or what a compaction kept

    def shares(self) -> list[tuple[str, float]]:
        """The largest first."""
        sizes = {
            "tool results": self.tool_results,
            "talk": self.conversation,
            "system": self.system,
            "earlier": self.earlier,
        }
        return sorted(
            ((name, size / sum(sizes.values())) for name, size in sizes.items() if size),
            key=lambda one: -one[1],
        )


def result_of(tool: str | None, size: int) -> Item:
    return Item(f"{tool or 'tool'}{RESULT}", size)
