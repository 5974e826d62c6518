"""Leave out words that no key marks as conversation: those in quote marks, and those after an arrow."""

import re

from collectors.patterns import lazy
from collectors.reading.names import is_quoted, role_of
from collectors.reading.roles import Role
from collectors.reading.rules import built_in_rules

_LOOK_BACK_CHARS = 80
# An excerpt may end before the closing mark.
_QUOTATION = lazy(
    r"""(?sx) (?: (?<!\w) | (?<=\b[bfru]) )
        (?: "(?:[^"\\]|\\.)*+"? | '(?:[^'\\]|\\.|'(?=\w))*+'? | `[^`]*+`? | “[^”]*+”? | «[^»]*+»? )"""
)
_CLOSING_MARKS = {"“": "”", "«": "»"}
_KEY_AT_END = lazy(r"""([\w.]+)["']? ?[:=(] ?$""")
_FAILURE = lazy(r"(?i:err(?:or)?|exception)[\"']? ?[:=({]|(?<![\w=.,])[45]\d\d\b")
_FAILURE_AT_END = lazy(rf"(?:{_FAILURE.pattern})[ :-]*$")
_ARROW = lazy(r"(?:->|→)\s*")
_FIGURES = lazy(
    r"""(?ix) (?: (?: [\w.]+= [^\s,]* | \w+_\w+:\ [^\s,]+ | ~?\d[\d,.]*(?:[km%]|m?s)?(?!\w)
                    | (?:tokens?|messages|stop|length|ok|end_turn|max_tokens|tool_use|tool_calls)\b )
                | [\s,;|/()\[\]{}] )*+"""
)
_ENDING = lazy(r"(?i)(?:finish|stop)[_ ]?(?:reason|=)")


def without_speech(text: str) -> str:
    return _cut_after_arrow(_QUOTATION.sub(_kept_of, text))


def _kept_of(quotation: re.Match[str]) -> str:
    opening = quotation[0][0]
    closing = _CLOSING_MARKS.get(opening, opening)
    words = quotation[0][1:].removesuffix(closing)
    if words.isascii() and not re.search(r"\s|\\n", words):  # some scripts put no spaces between words
        return quotation[0]
    before = quotation.string[max(quotation.start() - _LOOK_BACK_CHARS, 0) : quotation.start()]
    if not _is_own(words, before):
        return f"{opening}…{closing}"
    # An error may quote the request in its turn.
    return opening + _QUOTATION.sub(_kept_of, words.replace(f"\\{closing}", closing)) + closing


def _is_own(words: str, before: str) -> bool:
    """Whether the program or the provider is speaking."""
    key = _KEY_AT_END.search(before)
    role = role_of(key[1]) if key else None
    if key is None or role is None:
        return _FAILURE_AT_END.search(before) is not None
    if role is Role.MESSAGE:
        return _FAILURE.search(before) is not None or _tells_an_event(words)
    return not is_quoted(key[1]) and role not in (Role.DELTA, Role.GAUGE, Role.SKIPPED, Role.LABEL)


def _cut_after_arrow(text: str) -> str:
    for arrow in _ARROW.finditer(text):
        figures = _FIGURES.match(text, arrow.end())
        assert figures is not None
        rest = _ARROW.split(text[figures.end() :], maxsplit=1)[0]
        # What follows a call's ending is its reply, even one that speaks of an error.
        is_outcome = _tells_an_event(rest) and not _ENDING.search(text, 0, figures.end())
        if rest and not is_outcome:
            return text[: figures.end()] + "…"
    return text


def _tells_an_event(words: str) -> bool:
    return any(rule.is_event for rule in built_in_rules().matching(words.encode(errors="replace")))
