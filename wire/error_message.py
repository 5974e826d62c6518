"""A provider's error message, without what it quotes from the request.

An error may repeat a part of the prompt, whole or cut short, with or without quotation marks. So a word that
the request holds is left out, unless providers use it in their errors too. Even those go if several stand
together as they do in the request.
"""

import re
from collections.abc import Iterator
from functools import cache

from collectors.model.events import FAILED
from collectors.model.random_tokens import HIDDEN
from collectors.model.text import mask_secrets, one_line
from collectors.profiles.rules import built_in_list

_MESSAGE_CHARS = 300
_WORD = re.compile(r"\w+")
_GAPS = re.compile(r"…(?:[^\w…]*…)+")
_NAMED_KEY = re.compile(r"(?i)(\b(?:key|token|credentials?)\b[^:=.\n]{0,20}[:=] ?)[^\s,]+")
_RUN_WORDS = 4
_SMALL_NUMBER_DIGITS = 3
_OF_THE_PROTOCOL = frozenset({"model", "role", "type"})
_PROTOCOL_WORDS = """tool tool_use tool_result tool_calls tool_call_id tool_use_id function call response
    block blocks ids signature thinking reasoning item image text content contents blank empty non whitespace
    alternate roles surrogate each must have corresponding found without immediately after next previous
    preceding followed unexpected"""


def without_quotations(message: str, request: object, *, is_about_a_key: bool) -> str:
    """`request` is None where it was not seen. Then, as for a key, no unusual word can be vouched for."""
    message = one_line(_NAMED_KEY.sub(rf"\1{HIDDEN}", mask_secrets(message[:2000])), 2 * _MESSAGE_CHARS)
    said = "\n".join(_texts(request)).casefold()
    words = list(_WORD.finditer(message))
    trusts_none = is_about_a_key or request is None
    quoted = {
        at
        for at, word in enumerate(words)
        if not _is_usual(word[0]) and (trusts_none or word[0].casefold() in said)
    }
    for at in range(len(words) - _RUN_WORDS + 1):
        if message[words[at].start() : words[at + _RUN_WORDS - 1].end()].casefold() in said:
            quoted.update(range(at, at + _RUN_WORDS))
    for at in sorted(quoted, reverse=True):
        message = f"{message[: words[at].start()]}…{message[words[at].end() :]}"
    return one_line(_GAPS.sub("…", message), _MESSAGE_CHARS)


def _texts(request: object) -> Iterator[str]:
    waiting = [request]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            waiting += [item for name, item in value.items() if name not in _OF_THE_PROTOCOL]


def _is_usual(word: str) -> bool:
    return len(word) <= _SMALL_NUMBER_DIGITS if word.isdecimal() else word.casefold() in _usual_words()


@cache
def _usual_words() -> frozenset[str]:
    """Those of the sample errors that come with the rules."""
    errors = (one for rule in built_in_list() if rule.emits in FAILED for one in rule.matches)
    samples = " ".join(one if isinstance(one, str) else one.line for one in errors)
    return frozenset(_WORD.findall(f"{samples} {_PROTOCOL_WORDS} {HIDDEN}".casefold()))
