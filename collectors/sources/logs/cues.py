"""Find in a whole block the lines that could make an event or move the gauge.

RE2 builds the states of its automaton as the text asks for them, at thousands of times the cost of using one,
and a gap such as `error.*long` doubles their number. So blocks are searched with a rough pattern that has few
gaps, and the exact one is tried only on the lines that may owe their hit to that.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any

import re2

from collectors.model.patterns import lazy
from collectors.profiles.entries import Voter
from collectors.profiles.rules import (
    NAMED_GROUP,
    Mark,
    Rules,
    alternatives_of,
    in_plain_re2,
    re2_options,
    set_of,
)

# Lines that no rule matches, and whose fields or exception we still want. In the rules' own syntax.
_CUES = (
    r'(finish|stop|done) reason|\b(finish|stop)"?\s?[=:]|end turn',
    r'tok\w*\\?["\x27]?\s?[=:]|usage|eval count|n prompt|(prompt|input) size|\b(in|input|prompt|ctx)=\d',
    r"(prompt|input|toks?|tokens|cache read):?\x20\d|\dk?\x20(tok|(ctx|context|prompt|input) tok)",
    r"\dk?\x20(in|prompt|input)\b.*\d\S*\x20(out|comp)",
    r"\bn(um)? ctx|(context|ctx) (window|limit|length|max)|\b(text|content|reply|tool) (chars|len|length|calls)\b",
    r'"(status|status code|event|type|outcome|success|ok|is error)"\s?:|\b(status|event|outcome)=',
    r"(?-i:[a-z]Error|Exception|Error:|FATAL|panic:|Traceback\x20\()",
    r'("\w*){1}(response|reply|answer|completion|model)\w*"\s?:|"role"\s?:',
)
_WORTH_A_LOOK = (Mark.SIZE, Mark.REQUEST, Mark.REPLY, Mark.OUTCOME)
_LINE_START = lazy(r"(?<![\[\\])\^")
_COUNTED_GAP = lazy(r"(?<!\\)\.\{0,\d+\}")
_MOST_MEMORY = 96 << 20  # a third of it is for states, which varied prose and code need 20 MB of


class Searcher:
    def __init__(self, cues: Sequence[str], shipped: Sequence[str], own: Sequence[str]) -> None:
        """All in plain RE2. The user's own patterns are never made rough."""
        # RE2 shares the starts of alternatives only where they stand side by side.
        exact = sorted([*cues, *shipped])
        rough = list(map(_roughened, exact))
        self._patterns = [*exact, *own]
        self._rough = _compiled([*rough, *own])
        changed = set(rough).difference(exact)
        self._changed_or_cue = set_of([_union(sorted(changed)), _union(cues)])

    @cached_property
    def _exact(self) -> Any:
        return _compiled(self._patterns)

    def find(self, data: bytes | bytearray, start: int, end: int) -> int:
        """A place in the first line with a hit, or -1."""
        while start < end and (hit := self._rough.match(data, start, end)):
            at: int = hit.end() - 1
            first = data.rfind(b"\n", start, at) + 1 or start
            start = data.find(b"\n", at, end) + 1 or end
            line = data[first:start].removesuffix(b"\n")
            is_in_doubt = self._changed_or_cue.Match(line) == [0]
            if not is_in_doubt or self._exact.match(line):
                return at
        return -1


def searcher_for(voter: Voter) -> Searcher:
    return _searcher(voter.rules, voter.shipped_cues(), voter.own_cues())


@cache
def _searcher(rules: Rules, of_shipped_entries: tuple[str, ...], of_own_entries: tuple[str, ...]) -> Searcher:
    wanted = [one for one in rules.compiled if one.is_event or one.emits in _WORTH_A_LOOK]
    return Searcher(
        _in_plain_parts(_CUES),
        [*_in_plain_parts(one.rule.pattern for one in wanted if not one.is_own), *of_shipped_entries],
        [*(in_plain_re2(one.rule.pattern).decode() for one in wanted if one.is_own), *of_own_entries],
    )


def _in_plain_parts(patterns: Iterable[str]) -> list[str]:
    return [in_plain_re2(part).decode() for pattern in patterns for part in alternatives_of(pattern)]


def _roughened(pattern: str) -> str:
    """Without a start that is marked as the head of rules.toml describes, and with no limit to a gap."""
    return _COUNTED_GAP.sub(".*", pattern.replace("){1}", "){0}"))


def _union(patterns: Iterable[str]) -> bytes:
    """In a block, a stamp may stand before a line's own start."""
    return _LINE_START.sub("", NAMED_GROUP.sub("(", "|".join(f"(?:{one})" for one in patterns))).encode()


def _compiled(patterns: Iterable[str]) -> Any:
    """It matches from where it is put to the end of the first hit, which spares RE2 a search backwards."""
    options = re2_options(capture=False)
    options.never_nl, options.max_mem = True, _MOST_MEMORY
    return re2.compile(rb"(?m)\C*?(?:%s)" % _union(patterns), options)
