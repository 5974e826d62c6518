"""What a field or a column holds, going by its name. `finishReason` and `finish_reason` are one name."""

from functools import lru_cache

from collectors.patterns import lazy
from collectors.reading.measures import measure_of
from collectors.reading.roles import Role

_WHEN = r"(at|time|ts|timestamp|on)?(ms|ns|us|s|utc|iso|unix|epoch|unixnano)?"
_TEXT = r"(text|content|reply|answer|response|visible|output|message)"
_THINKING = r"(reasoning|thinking|thoughts?|think|musings?|monologue|scratchpad|cot)"
_TOOLS = r"(tool|function)(calls?|uses?)"

# The first pattern that matches the whole name decides. Names of counts are left to `measures`.
_NAMES = {
    Role.RAW_FINISH: r"(raw|native)(finish|stop)reason",
    Role.FINISH: r"(llm|model|last)?(finish|stop|done)reasons?|finish|stop|blockreason|(end|ending)reason"
    r"|(finish|stop)(cause|code|why)|why(it)?(stopped|finished|ended)|(stopped|finished)(because|by|for)",
    Role.INCOMPLETE: r"incomplete(details|reason)",
    Role.SKIPPED: r"(total|cumulative|session|lifetime|last)(token)?usage|totals?|modelusage|iterations|steps"
    r"|(response|request)?headers|stack|stacktrace|config|options|params|settings|env",
    Role.PROMPT: r"promptevalcount|ptok",
    Role.OUTPUT: r"evalcount|ctok",
    Role.BARE_INPUT: r"in|input|prompt",
    Role.BARE_OUTPUT: r"out|output|completion|gen",
    Role.REASONING_SIZE: rf"(has|had){_THINKING}",
    Role.REASONING: rf"{_THINKING}(content|text|blocks|details|summary)?",
    Role.TEXT_SIZE: rf"(has|had){_TEXT}|(text|content|reply|answer)size|messagelen(gth)?",
    Role.BLOCK_TYPES: r"(content|block|part|output)(block)?(types|kinds)",
    Role.TOOLS: rf"(n|num|has)?({_TOOLS}|tools)(json|count|made|used|called)?|tool(count|names)",
    Role.TOOL_RESULTS: r"(tool|function)(results?|outputs?|responses?)(json|text)?",
    Role.REPLY: r"(assistant|model|ai|agent)(text|message|reply|response|output|content)|assistant"
    r"|(reply|answer|response|output|completion)(text|content|preview)|reply|answer|response|generation",
    Role.CONTENT: r"(content|text)(json|preview)?|parts|blocks|contentblocks",
    Role.GAUGE: r"ntokens|context|ctx",
    Role.MODEL: r"model(id|name|version)?",
    Role.TURN: r"turn(number|no|num|id|index|idx)?|(step|iteration|iter|tick|cycle|wake|round)(number|no|num)?",
    Role.ATTEMPT: r"attempt(number|no)?|try",
    Role.CALL_ID: r"id|(response|completion|message|generation)id",
    Role.SESSION: r"(session|conversation|thread)(id|key)?",
    Role.SPEAKER: r"role|speaker|author|sender",
    Role.END_TIME: rf"(end|ended|finished|completed|done|responded|updated){_WHEN}|finish(time|ts)",
    Role.START_TIME: rf"(start|started|began|begun|requested|sent|queued){_WHEN}",
    Role.DURATION_MS: r"(duration|latency|elapsed|took)(ms|millis)",
    Role.TIME: rf"(created|logged|recorded|occurred|inserted)?{_WHEN}|(event|reset)(at|time|ts)"
    r"|t|date|datetime|asctime|when",
    Role.STATUS: r"(http|error|response|apierror|turn|call)?status(code)?|(error)?code|state|outcome|http",
    Role.SUCCESS: r"ok|success|succeeded",
    Role.ERROR: r"(last|api|is)?(errors?|err|exception|exc|failure|problem|fault)"
    r"(message|msg|text|type|class|name|kind|info|json|detail|details|body)?|responsebody|traceback",
    Role.MESSAGE: r"message|msg|reason|details?|description|note|why|because|body|cause",
    Role.LABEL: r"(event|entry|record|msg|message)?(type|kind)|event(name)?|evt|ev|action|subtype|op|object|topic",
    Role.LOGGER: r"logger(name)?|name|module|mod|component|service|source|provider|url|host|scope|target",
    Role.LEVEL: r"(log)?level(name)?|lvl|severity",
    Role.DELTA: r"delta",
    Role.QUOTED: r"(user|system|human)(message|prompt|text|input|content)?|messages|history|request(body)?\w*"
    r"|results?|stdout|stderr|args|arguments|command|cmd|query|preview|snippet|summary|question|task|title"
    r"|(prompt|input|result|tool)(text|json|preview|input|args)|notes|memory|transcript|observation|diff|subject",
}
# What a user can map a column to. Each is a name that the patterns above know.
MEANINGS = tuple(
    """time started_at turn session model role status error event finish_reason prompt_tokens input_tokens
    cache_read_tokens output_tokens reasoning_tokens context_window reply reasoning tool_calls tool_results
    user_message""".split()  # noqa: SIM905
)
COUNTABLE = frozenset(
    {
        Role.PROMPT,
        Role.INPUT,
        Role.BARE_INPUT,
        Role.OUTPUT,
        Role.BARE_OUTPUT,
        Role.REPLY,
        Role.GAUGE,
        Role.TOOLS,
    }
    | {Role.REASONING_TOKENS, Role.REASONING, Role.REASONING_SIZE, Role.TEXT_SIZE}
    | {Role.CACHE_BESIDE, Role.CACHE_INSIDE}
)
_PATTERNS = [(role, lazy(pattern)) for role, pattern in _NAMES.items()]
_SOMEONE_ELSES = frozenset(
    {Role.QUOTED, Role.REPLY, Role.CONTENT, Role.REASONING, Role.TOOLS, Role.TOOL_RESULTS}
    | {Role.BARE_INPUT, Role.BARE_OUTPUT}
)


@lru_cache(maxsize=4096)
def role_of(key: str) -> Role | None:
    # In "usage.input_tokens" and "gen_ai.response.model" the last part is the name.
    last = key[-60:].rpartition(".")[2]
    name = "".join(filter(str.isalnum, last.lower()))
    return next(
        (role for role, pattern in _PATTERNS if name and pattern.fullmatch(name)), None
    ) or measure_of(last)


@lru_cache(maxsize=4096)
def is_quoted(key: str) -> bool:
    """Whether the value is conversation or tool output, which is never evidence."""
    return role_of(key) in _SOMEONE_ELSES
