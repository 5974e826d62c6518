"""The search that picks out of a block the few lines that are worth parsing."""

import re
from collections.abc import Callable
from functools import cache

from collectors.profiles.entries import Voter
from collectors.profiles.rules import Rules

# Lines that no rule matches, and whose fields or exception we still want. In the rules' own syntax.
_CUES = (
    r'(finish|stop|done) reason|\b(finish|stop)"?\s?[=:]|end turn',
    r'tok\w*\\?["\x27]?\s?[=:]|usage|eval count|n prompt|(prompt|input) size|\b(in|input|prompt|ctx)=\d',
    r"(prompt|input|toks?|tokens):?\x20\d|\dk?\x20(tok|(ctx|context|prompt|input) tok)",
    r"\dk?\x20(in|prompt|input)\b.*\d\S*\x20(out|comp)",
    r"\bn(um)? ctx|(context|ctx) (window|limit|length|max)|\b(text|content|reply|tool) (chars|len|length|calls)\b",
    r'"(status|status code|event|type|outcome|success|ok|is error)"\s?:|\b(status|event|outcome)=',
    r"(?-i:[a-z]Error|Exception|Error:|FATAL|panic:|Traceback\x20\()",
    r'"(\w*(response|reply|answer|completion|model)\w*|role)"\s?:',
)

# Between two offsets. The match ends where the first hit does.
Searcher = Callable[[bytes, int, int], re.Match[bytes] | None]


def searcher_for(voter: Voter, *, every_line: bool) -> Searcher:
    return _searcher(voter.rules, tuple(voter.cues()), every_line)


@cache
def _searcher(rules: Rules, of_entries: tuple[str, ...], every_line: bool) -> Searcher:
    pattern: re.Pattern[bytes] = re.compile(rb"\s*\S") if every_line else rules.searcher(_CUES, of_entries)
    return pattern.match
