"""What a field or a column holds, going by its name. `finishReason` and `finish_reason` are one name."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from collectors.model.patterns import lazy
from collectors.profiles.measures import measure_of
from collectors.profiles.rules import set_of
from collectors.profiles.slots import CACHES, Slot

_WHEN = r"(at|time|ts|timestamp|on)?(ms|ns|us|s|utc|iso|unix|epoch|unixnano)?"
_TEXT = r"(text|content|reply|answer|response|visible|output|message)"
_THINKING = r"(reasoning|thinking|thoughts?|think|musings?|monologue|scratchpad|cot)"
_BY_MODEL = r"assistant|model|ai|agent|llm|bot|gpt|openai|claude|gemini|raw|final|generated|full"
_TOOLS = r"(tool|function)(calls?|uses?)"

# The first pattern that matches the whole name decides. Names of counts are left to `measures`.
_NAMES = {
    Slot.RAW_FINISH: r"(raw|native)(finish|stop)reason",
    Slot.FINISH: r"(llm|model|last)?(finish|stop|done)reasons?|finish|stop|stoptype|(end|ending)reason"
    r"|(finish|stop)(cause|code|why)|why(it)?(stopped|finished|ended)|(stopped|finished)(because|by|for)",
    Slot.BLOCKED: r"blockreason",
    Slot.INCOMPLETE: r"incomplete(details|reason)",
    Slot.SKIPPED: r"(total|cumulative|session|lifetime|last)(token)?usage|totals?|(model|usage|token)stats|modelusage"
    r"|iterations|steps|(response|request)?headers|stack|stacktrace|config|options|params|(generation)?settings|env",
    Slot.PROMPT: r"promptevalcount|ptok|tokensevaluated",
    Slot.CACHE_BESIDE: r"cachen",
    Slot.OUTPUT: r"evalcount|ctok|tokenspredicted|predictedn",
    Slot.INPUT: r"promptn",
    Slot.BARE_INPUT: r"in|input|prompt",
    Slot.BARE_OUTPUT: r"out|output|completion|gen",
    Slot.REASONING_SIZE: rf"(has|had){_THINKING}",
    Slot.REASONING: rf"{_THINKING}(content|text|blocks|details|summary)?",
    Slot.TEXT_SIZE: rf"(has|had){_TEXT}|(text|content|reply|answer)size|messagelen(gth)?",
    Slot.BLOCK_TYPES: r"(content|block|part|output)(block)?(types|kinds)",
    Slot.TOOLS: rf"(n|num|has)?({_TOOLS}|tools)(json|count|made|used|called)?|tool(count|names)",
    Slot.TOOL_RESULTS: r"(tool|function)(results?|outputs?|responses?)(json|text)?",
    Slot.REPLY: rf"({_BY_MODEL})+(text|message|reply|response|output|content|answer|completion)(text|raw)?"
    r"|(reply|answer|response|output|completion)(text|content|preview|raw|snippet|excerpt)"
    r"|assistant|reply|answer|response|generation",
    Slot.CONTENT: r"(content|text)(json|preview)?|parts|blocks|contentblocks",
    Slot.GAUGE: r"ntokens|context|ctx",
    Slot.MODEL: r"(llm|ai|chat|used)?model(id|name|version|used)?",
    Slot.TURN: r"turn(number|no|num|id|index|idx)?|(step|iteration|iter|tick|cycle|wake|round)(number|no|num)?",
    Slot.ATTEMPT: r"attempt(number|no)?|try",
    Slot.CALL_ID: r"id|(response|completion|message|generation)id",
    Slot.SESSION: r"(session|conversation|thread)(id|key)?",
    Slot.CHAT: r"chat|(chat|channel|room)(id|name)",
    Slot.SUBAGENT: r"(is)?(subagent|sidechain)(id|name)?|parenttooluseid",
    Slot.TOOL_NAME: r"tool(name)?",
    Slot.SPEAKER: r"role|speaker|author|sender",
    Slot.END_TIME: rf"(end|ended|finished|completed|done|responded|updated){_WHEN}|finish(time|ts)",
    Slot.START_TIME: rf"(start|started|began|begun|requested|sent|queued){_WHEN}",
    Slot.DURATION_MS: r"(duration|latency|elapsed|took|responsetime)(ms|millis)",
    Slot.TIME: rf"(created|logged|recorded|occurred|inserted)?{_WHEN}|(event|reset)(at|time|ts)"
    r"|t|date|datetime|asctime|when",
    Slot.STATUS: r"(http|error|response|apierror|turn|call)?status(code)?|(error)?code|state|outcome|http",
    Slot.SUCCESS: r"(llm|ai|call)?(ok|success|succeeded)",
    Slot.ERROR: r"(last|api|is)?(errors?|err|exception|exc|failure|problem|fault)"
    r"(message|msg|text|type|class|name|kind|info|json|detail|details|body)?|responsebody|traceback",
    Slot.MESSAGE: r"message|msg|reason|details?|description|note|why|because|body|cause",
    Slot.LABEL: r"(event|entry|record|msg|message|part)?(type|kind)|event(name)?"
    r"|evt|ev|action|subtype|op|object|topic|phase",
    Slot.LOGGER: r"logger(name)?|name|module|mod|component|service|source|provider|url|host|scope|target",
    Slot.LEVEL: r"(log)?level(name)?|lvl|severity",
    Slot.DELTA: r"delta",
    Slot.QUOTED: r"(user|system|human)(message|prompt|text|input|content)?|.*messages|contents|.*history"
    r"|request([^s].*)?"
    r"|results?|stdout|stderr|args|arguments|command|cmd|query|preview|snippet|summary|question|task|title"
    r"|(prompt|input|result|tool)(text|json|preview|input|args)|notes|memory|transcript|observation|diff|subject",
}
# What a user can map a column to. Each is a name that the patterns above know.
MEANINGS = tuple(
    """time started_at turn session model role status error event finish_reason prompt_tokens input_tokens
    cache_read_tokens output_tokens reasoning_tokens context_window reply reasoning tool_calls tool_results
    user_message chat""".split()  # noqa: SIM905
)
COUNTABLE = frozenset(
    {
        Slot.PROMPT,
        Slot.INPUT,
        Slot.BARE_INPUT,
        Slot.OUTPUT,
        Slot.BARE_OUTPUT,
        Slot.REPLY,
        Slot.GAUGE,
        Slot.TOOLS,
    }
    | {Slot.REASONING_TOKENS, Slot.REASONING, Slot.REASONING_SIZE, Slot.TEXT_SIZE}
    | CACHES
)
_SOMEONE_ELSES = frozenset(
    {Slot.QUOTED, Slot.REPLY, Slot.CONTENT, Slot.REASONING, Slot.TOOLS, Slot.TOOL_RESULTS}
    | {Slot.BARE_INPUT, Slot.BARE_OUTPUT}
)
_CALLS_MADE = lazy(r"(?i)(?:(?:api|llm|total|num|n)_?)+(?:calls|turns|requests)")
_ENVELOPE = lazy(
    r"(?i)(?:\w+_)?(?:message|data|payload|event|meta\w*|extra|details?|info|response|body|fields|part)"
)


def counts_calls(name: str) -> bool:
    return _CALLS_MADE.fullmatch(name) is not None


def is_envelope(key: str, value: Mapping[str, object]) -> bool:
    """Whether a record goes on to say what it is in this object. Any other may be the agent's own data."""
    return _ENVELOPE.fullmatch(key) is not None or "usage" in value or "model" in value


def name_for(meaning: str) -> str:
    """The field name that has one of `MEANINGS`. What a user calls cached is beside the input."""
    return "cache_read_input_tokens" if meaning == "cache_read_tokens" else meaning


@lru_cache(maxsize=4096)
def slot_of(key: str) -> Slot | None:
    # In "usage.input_tokens" and "gen_ai.response.model" the last part is the name.
    before, _, last = key[-60:].rpartition(".")
    if (qualifier := before.rpartition(".")[2]).startswith(("cache", "reasoning")):
        last = f"{qualifier}_{last.removeprefix('input_')}"  # OpenTelemetry's cache_read.input_tokens
    name = "".join(filter(str.isalnum, last.lower()))
    hits = name and _patterns().Match(name)
    return list(_NAMES)[min(hits)] if hits else measure_of(last)


@cache
def _patterns() -> Any:
    return set_of(f"^(?:{pattern})$" for pattern in _NAMES.values())


@lru_cache(maxsize=4096)
def is_quoted(key: str) -> bool:
    """Whether the value is conversation or tool output, which is never evidence."""
    return slot_of(key) in _SOMEONE_ELSES
