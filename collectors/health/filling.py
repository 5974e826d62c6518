"""Add up what has come into one context, and estimate how its tokens divide."""

from operator import attrgetter

from msgspec import Struct

from collectors.model.events import Event
from collectors.model.makeup import LARGEST_ITEMS, PROMPT, Item, Makeup, Parts
from collectors.model.views import BYTES_PER_TOKEN

# A prompt that falls below this share of the last has lost items, and nothing says which.
_TRIMMED_SHARE = 0.7


class Filling(Struct, frozen=True):
    makeup: Makeup = Makeup()
    opening: int | None = None  # the tokens of the first call, but for its prompt
    system: int | None = None  # the part of those that is known to be the system prompt and the tools
    is_fresh: bool = True  # nothing was there before the first call
    tokens: int | None = None

    def plus(self, call: Event) -> "Filling":
        if call.makeup is not None:
            return Filling(call.makeup)
        tokens, items = call.prompt_tokens, call.added or ()
        before = (
            self.compacted() if tokens and self.tokens and tokens < self.tokens * _TRIMMED_SHARE else self
        )
        opening, system = before.opening, before.system
        if opening is None and tokens:
            opening = max(
                tokens - sum(one.bytes for one in items if one.what == PROMPT) // BYTES_PER_TOKEN, 0
            )
            system = opening if before.is_fresh else system
        talk, results, largest = before.makeup.conversation, before.makeup.tool_results, before.makeup.largest
        for item in items:
            if item.is_result:
                results += item.bytes
            else:
                talk += item.bytes
            if item.bytes > (largest[-1].bytes if len(largest) >= LARGEST_ITEMS else 0):
                large = Item(item.what, item.bytes, call.turn, call.time)
                largest = tuple(
                    sorted((*largest, large), key=attrgetter("bytes"), reverse=True)[:LARGEST_ITEMS]
                )
        makeup = Makeup(None, None, talk, results, largest)
        return Filling(makeup, opening, system, before.is_fresh, tokens or before.tokens)

    def compacted(self) -> "Filling":
        return Filling(system=self.system, is_fresh=False)

    def largest(self, tokens: int | None) -> tuple[Item, ...]:
        """Where a source shows only the replies, the largest of those says nothing of what fills the context."""
        return self.makeup.largest if self.makeup.tool_results or self.parts(tokens) else ()

    def parts(self, tokens: int | None) -> Parts | None:
        """None where the sources give no sizes of what came in, or too few to account for the growth."""
        makeup = self.makeup
        known = makeup.conversation + makeup.tool_results
        if not tokens or not known:
            return None
        if makeup.system is not None:
            fixed = makeup.system + (makeup.tool_definitions or 0)
            opening = system = tokens * fixed // (fixed + known)
        else:
            opening = min(self.opening or 0, tokens)
            system = min(self.system or 0, opening)
            if not makeup.tool_results and not 0 < tokens - opening <= known:
                return None
        results = (tokens - opening) * makeup.tool_results // known
        return Parts(system, tokens - opening - results, results, opening - system)


EMPTY = Filling()
