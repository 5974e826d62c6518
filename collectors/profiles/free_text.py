"""Free text is a quoted value in a call's record that no rule is tried on, such as the start of the reply.

A layout may have a gap for it. Only plain prose fits the gap: whatever could be read as a single word, an
object, a time, an error or a traceback is voted on.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from collectors.model.observation import Draft
from collectors.model.patterns import lazy
from collectors.parse.fields import decode_json, unescaped
from collectors.profiles.content import measure
from collectors.profiles.names import slot_of
from collectors.profiles.slots import Slot
from collectors.profiles.values import START_OF_ERROR

FENCE = "\0"  # stands on both sides of it in a layout's examples. No log's text has one
_PLAIN = r"""[^\\"'({}\[\]<>“”\x00-\x1f]++|(?<!len)(?<!Traceback )\(|\\[nt]|\\u(?!00[0-7])[0-9a-f]{4}"""
_ESCAPED_BLANK = r"\\[nt]|\\u(?:0085|00a0|1680|20[0-2][0-9a-f]|205f|3000)"
_STARTS_AS_PROSE = rf"(?![\s,:;.)]|{_ESCAPED_BLANK}|{START_OF_ERROR}|[^:]{{,30}}\d:\d\d)"
_IN_DOUBLE_QUOTES = rf"""(?<=[^\\]")(?=[^" ]*+ )(?:{_PLAIN}|'|\\")++(?=")"""
_IN_SINGLE_QUOTES = rf"(?<=\W')(?=[^' ]*+ )(?:{_PLAIN})++(?=')"
FREE_TEXT = f"{_STARTS_AS_PROSE}(?:{_IN_DOUBLE_QUOTES}|{_IN_SINGLE_QUOTES})"
FACTS_OF_A_REPLY = ("text", "added", "reply_sum")
_QUOTED = lazy(rf"""(?:(?<![\w.])([\w.]++)["']?\s?[:=]\s?)?["']({FREE_TEXT})["']""")
_SLOTS = (None, Slot.QUOTED, Slot.REPLY, Slot.CONTENT, Slot.REASONING, Slot.BARE_INPUT, Slot.BARE_OUTPUT)
_COMPARED_CHARS = 20


def texts_in(record: str, words: str) -> Iterator[str]:
    """`words` are those of the record that rules were tried on."""
    for name, text in _QUOTED.findall(record):
        if slot_of(name) in _SLOTS and text.partition("\\")[0][:_COMPARED_CHARS] not in words:
            yield text


def replaced(record: str, texts: Mapping[str, str]) -> str:
    for (old, new), quote in product(texts.items(), "\"'"):
        record = record.replace(f"{quote}{old}{quote}", f"{quote}{new}{quote}")
    return record


def facts_of_replies(texts: Sequence[str], sizes: Iterable[int], *, in_json: bool) -> dict[str, list[Any]]:
    """`sizes` are the lengths that their records state, or zeros."""
    calls = [Draft(text=size) for size in sizes]
    for call, text in zip(calls, texts, strict=True):
        measure(call, decode_json(f'"{text}"') if in_json else unescaped(text))
    return {name: [getattr(call, name) for call in calls] for name in FACTS_OF_A_REPLY}
