"""Make one pattern for whole blocks, which finds every line that could make an event or move the gauge.

RE2 builds the states of its automaton as the text asks for them, at thousands of times the cost of using one.
So the pattern is looser than the rules wherever that saves many states.
"""

from functools import cache
from typing import Any

import re2

from collectors.model.patterns import lazy
from collectors.profiles.entries import Voter
from collectors.profiles.rules import NAMED_GROUP, Mark, Rules, alternatives_of, loosened, re2_options

# Lines that no rule matches, and whose fields or exception we still want. In the rules' own syntax.
_CUES = (
    r'(finish|stop|done) reason|\b(finish|stop)"?\s?[=:]|end turn',
    r'tok\w*\\?["\x27]?\s?[=:]|usage|eval count|n prompt|(prompt|input) size|\b(in|input|prompt|ctx)=\d',
    r"(prompt|input|toks?|tokens):?\x20\d|\dk?\x20(tok|(ctx|context|prompt|input) tok)",
    r"\dk?\x20(in|prompt|input)\b.*\d\S*\x20(out|comp)",
    r"\bn(um)? ctx|(context|ctx) (window|limit|length|max)|\b(text|content|reply|tool) (chars|len|length|calls)\b",
    r'"(status|status code|event|type|outcome|success|ok|is error)"\s?:|\b(status|event|outcome)=',
    r"(?-i:[a-z]Error|Exception|Error:|FATAL|panic:|Traceback\x20\()",
    r'((response|reply|answer|completion|model)\w*|"role)"\s?:',
)
_WORTH_A_LOOK = (Mark.SIZE, Mark.REQUEST, Mark.REPLY, Mark.OUTCOME)
_LINE_START = lazy(r"(?<![\[\\])\^")
_COUNTED_GAP = lazy(r"(?<!\\)\.\{0,\d+\}")
_MOST_MEMORY = 96 << 20  # a third of it is for states, which varied prose and code need 20 MB of


def searcher_for(voter: Voter) -> Any:
    """It matches from where it is put to the end of the first hit, which spares RE2 a search backwards."""
    return _searcher(voter.rules, voter.shipped_cues(), voter.own_cues())


@cache
def _searcher(rules: Rules, of_shipped_entries: tuple[str, ...], of_own_entries: tuple[str, ...]) -> Any:
    wanted = [one for one in rules.compiled if one.is_event or one.emits in _WORTH_A_LOOK]
    of_rules = alternatives_of("|".join([*_CUES, *(one.rule.pattern for one in wanted if not one.is_own)]))
    # RE2 shares the starts of alternatives only where they stand side by side.
    shipped = "|".join([loosened("|".join(sorted(of_rules))).decode(), *of_shipped_entries])
    shipped = _COUNTED_GAP.sub(".*", shipped.replace("){1}", "){0}"))  # see the head of rules.toml
    own = [*(loosened(one.rule.pattern).decode() for one in wanted if one.is_own), *of_own_entries]
    union = NAMED_GROUP.sub("(", "|".join(f"(?:{pattern})" for pattern in (shipped, *own)))
    union = _LINE_START.sub("", union)  # in a block, a stamp may stand before the line's own start
    options = re2_options(capture=False)
    options.never_nl, options.max_mem = True, _MOST_MEMORY
    return re2.compile(rb"(?m)\C*?(?:%s)" % union.encode(), options)
