"""What one record suggests about its template. `infer` weighs the votes."""

from enum import IntEnum, auto

from msgspec import Struct, field

from collectors.model.observation import Draft
from collectors.model.profile import ProfileEntry, Role
from collectors.parse.timestamps import Stamp

NO_SIGN = frozenset({Role.NOISE, Role.QUOTATION})


class Sign(IntEnum):
    """How well a record shows that a call took place and went well. The best comes last."""

    HEARTBEAT = auto()
    HINT = auto()  # "latency=4s tokens=11"
    ROUND_ENDED = auto()  # "turn 4 complete", which is also written after a failure
    ROUND_OK = auto()  # "wake → ok"
    REPLY = auto()  # "LLM response: …"
    FACTS = auto()  # a finish reason, token counts or an HTTP status


class Vote(Struct):
    role: Role = Role.NOISE
    facts: Draft = field(default_factory=Draft)
    stamp: Stamp | None = None  # from its own fields
    sign: Sign = Sign.FACTS
    names_model: bool = False
    needs_request: bool = False  # any service could have said it, so it counts only if a call is under way
    in_flight: bool = False
    quotes: bool = False  # it ends in someone else's words, which may go on below
    words: str = ""  # what it says outside its fields, or in those that hold a message
    texts: dict[str, int] = {}  # the lengths of the texts whose names we do not know
    numbers: dict[str, int] = {}  # and the numbers
    cached: int = 0
    cache_is_beside: bool = False
    gives_only_prompt_size: bool = False  # so its call's other figures may follow
    is_apology: bool = False
    has_zero_counts: bool = False  # both for the prompt and for the reply
    depends_on_count: bool = False  # with other numbers, the same words might be read otherwise
    is_told: bool = False  # a journal's record of a prompt or of a tool's result, with its size in `facts`
    excerpt: str | None = None  # what to show as evidence, in place of the whole record
    template: str = ""
    entry: ProfileEntry | None = None

    @property
    def says_nothing(self) -> bool:
        is_noted = self.facts.last_error or self.facts.call_id or self.entry or self.is_told
        return self.role in NO_SIGN and not is_noted
