"""What a field or a column can hold."""

from enum import IntEnum, auto


class Slot(IntEnum):  # a plain Enum is slow to hash, and a slot is looked up for every field
    FINISH = auto()
    RAW_FINISH = auto()
    INCOMPLETE = auto()
    BLOCKED = auto()
    PROMPT = auto()  # cached tokens are always inside it
    INPUT = auto()  # cached tokens may be beside it
    BARE_INPUT = auto()  # "in" or "input": tokens only if it is a number and an output stands beside it
    CACHE_BESIDE = auto()
    CACHE_INSIDE = auto()
    CACHE_EITHER = auto()  # only the values can tell which
    OUTPUT = auto()
    BARE_OUTPUT = auto()
    TOTAL = auto()
    REASONING_TOKENS = auto()
    REASONING = auto()
    REASONING_SIZE = auto()
    REPLY = auto()  # the model's words, for certain
    CONTENT = auto()  # the words of whoever the record is about
    TEXT_SIZE = auto()
    BLOCK_TYPES = auto()
    TOOLS = auto()
    TOOL_RESULTS = auto()
    GAUGE = auto()
    WINDOW = auto()
    MODEL = auto()
    TURN = auto()
    ATTEMPT = auto()
    CALL_ID = auto()
    SESSION = auto()
    CHAT = auto()  # one of several conversations that go on side by side
    SUBAGENT = auto()
    SPEAKER = auto()
    END_TIME = auto()
    TIME = auto()
    START_TIME = auto()
    DURATION_MS = auto()
    STATUS = auto()
    SUCCESS = auto()
    ERROR = auto()
    TOOL_NAME = auto()
    MESSAGE = auto()
    LABEL = auto()
    LOGGER = auto()
    LEVEL = auto()
    DELTA = auto()
    QUOTED = auto()
    SKIPPED = auto()


TIMES = (Slot.START_TIME, Slot.TIME, Slot.END_TIME)
INPUTS = frozenset({Slot.INPUT, Slot.BARE_INPUT})
CACHES = frozenset({Slot.CACHE_BESIDE, Slot.CACHE_INSIDE, Slot.CACHE_EITHER})
