"""A turn as a journal holds it. The texts are raw: make them printable before showing them."""

from msgspec import Struct

from collectors.model.events import Event


class ToolUse(Struct, frozen=True):
    name: str
    arguments: str = ""
    result: str | None = None  # None when none is on record


class Attempt(Struct, frozen=True):
    """One call. `event.evidence` points at the same rows or lines as the listed event's does."""

    event: Event
    text: str | None = None  # None when the journal does not keep it
    reasoning: str | None = None
    tools: tuple[ToolUse, ...] = ()
    error: str | None = None


class Turn(Struct, frozen=True):
    number: int  # the harness's own, or else its place in the journal, from 1
    attempts: tuple[Attempt, ...]
    prompt: str | None = None  # what the user or the timer said to begin it
    session: str | None = None
    by_place: bool = False  # the journal has no turn numbers
    from_logs: bool = False  # no journal has it, so there is no conversation
    namesakes: int = 0  # earlier turns with this number, where the numbers start again
    left_out: int = 0  # the first attempts of a very long turn

    @property
    def time(self) -> float | None:
        return next(filter(None, (attempt.event.time for attempt in reversed(self.attempts))), None)


class Scope(Struct, frozen=True):
    """Where to look, since turns' numbers start again."""

    session: str | None = None  # its id, or the start of that
    until: float | None = None

    def holds(self, event: Event) -> bool:
        is_late = self.until is not None and (event.time or 0) > self.until
        return not is_late and (event.session or "").startswith(self.session or "")


EVERYWHERE = Scope()
MAX_ATTEMPTS = 500


class NoJournal(Exception):
    """There is no journal, or it cannot be read. The message names the cause and the fix."""
