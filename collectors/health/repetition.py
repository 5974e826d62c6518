"""What repeats from turn to turn while every call goes well."""

from msgspec import Struct

from collectors.model.events import Event

TURNS = 20
SPAN_S = 900.0
RUNAWAY_TOKENS = 1_000_000
# An idle agent may well check an empty inbox at every wake, so a slower loop must last longer.
_SLOW_TURNS, _SLOW_GAP_S = 50, 150.0


class Repeat(Struct, frozen=True, gc=False):
    """Successive turns that have something in common."""

    digest: str | None = None
    count: int = 0
    since: float | None = None
    latest: tuple[tuple[float | None, int], ...] = ()  # the time and the tokens of each

    def plus(self, digest: str | None, time: float | None, tokens: int) -> "Repeat":
        if digest is None:
            return NO_REPEAT
        if digest != self.digest:
            return Repeat(digest, 1, time, ((time, tokens),))
        return Repeat(digest, self.count + 1, self.since, (*self.latest[1 - TURNS :], (time, tokens)))

    @property
    def tokens(self) -> int:
        return sum(tokens for _, tokens in self.latest)

    @property
    def is_quick(self) -> bool:
        if self.count < TURNS:
            return False
        start, end = self.latest[0][0], self.latest[-1][0]
        return start is not None and end is not None and end - start <= SPAN_S

    @property
    def is_lasting(self) -> bool:
        if self.count < _SLOW_TURNS:
            return False
        return (self.latest[-1][0] or 0) - (self.since or 0) <= self.count * _SLOW_GAP_S


NO_REPEAT = Repeat()


class Turns(Struct, frozen=True, gc=False):
    """A turn ends with a reply that asks for no tool."""

    replies: Repeat = NO_REPEAT
    tools: Repeat = NO_REPEAT
    tokens: int = 0  # of the turn so far
    tool_digest: str | None = None  # of all its tool calls; "" once they differ

    def plus(self, call: Event) -> "Turns":
        tokens = self.tokens + tokens_of(call)
        digest, is_at_work = self.tool_digest, call.tool_digest is not None or call.awaits_tool
        if is_at_work or call.answered_digest:
            own = call.tool_digest or call.answered_digest
            digest = own if digest in (None, own) else ""
        if is_at_work:
            return Turns(self.replies, self.tools, tokens, digest)
        return Turns(
            self.replies.plus(call.reply_digest, call.time, tokens),
            self.tools.plus(digest or None, call.time, tokens),
        )

    @property
    def is_tool_loop(self) -> bool:
        return self.tools.is_quick or self.tools.is_lasting

    @property
    def is_runaway(self) -> bool:
        return self.replies.is_quick and self.replies.tokens > RUNAWAY_TOKENS and not self.is_tool_loop


def tokens_of(call: Event) -> int:
    return (call.prompt_tokens or 0) + (call.output_tokens or 0)
