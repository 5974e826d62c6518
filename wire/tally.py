"""What a reply has held so far. None of its words reaches the disk."""

from dataclasses import dataclass, field

OPENING_CHARS = 200


@dataclass(slots=True)
class Tally:
    choices_asked: int = 1
    response_id: str | None = None
    model: str | None = None
    text_chars: int = 0
    reasoning_chars: int = 0
    has_reasoning: bool = False  # it may be hidden or encrypted, and so have no characters
    tool_calls: int = 0
    tool_names: list[str] = field(default_factory=list)
    opening: str = ""  # of its text, by which a later request that quotes it is known
    prompt_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    finishes: dict[int, str | None] = field(default_factory=dict)  # of every choice that has begun
    saw_sentinel: bool = False
    error: str | None = None  # the provider's words, which may quote the request

    def add_text(self, text: str) -> None:
        # Models often send a newline before they think, and that is no answer yet.
        text = text if self.text_chars else text.lstrip()
        self.text_chars += len(text)
        self.opening += text[: OPENING_CHARS - len(self.opening)]

    def add_tool_call(self, name: str) -> None:
        self.tool_calls += 1
        self.tool_names += [name] if name else []

    def add_media(self) -> None:
        """An image or a sound is an answer too, and counts as one character."""
        self.text_chars += 1

    def add_reasoning(self, text: str) -> None:
        self.has_reasoning = True
        self.reasoning_chars += len(text)

    def set_finish(self, reason: str, choice: int = 0) -> None:
        """An empty reason says that the choice has begun."""
        self.finishes[choice] = reason or self.finishes.get(choice)

    def name(self, response_id: str, model: str) -> None:
        self.response_id = self.response_id or response_id or None
        self.model = self.model or model or None

    @property
    def has_answer(self) -> bool:
        return bool(self.text_chars or self.tool_calls)

    @property
    def finish_reason(self) -> str | None:
        """The first choice's, once every choice has one."""
        if not self.finishes or not all(self.finishes.values()):
            return None
        # Some servers give one choice however many were asked for, and only their sentinel tells.
        is_short = len(self.finishes) < self.choices_asked and not self.saw_sentinel
        return None if is_short else self.finishes[min(self.finishes)]

    @property
    def is_complete(self) -> bool:
        """Whether the provider ended the reply on purpose."""
        if self.finish_reason is not None or self.error is not None:
            return True
        # Some servers never send a finish reason. But gateways also put the sentinel after a cut
        # stream, so it does not vouch for a reply with no answer in it.
        return self.saw_sentinel and self.has_answer

    @property
    def ends_hold(self) -> bool:
        return self.has_answer or self.error is not None or any(self.finishes.values())
