"""Find the named values in a line of any common syntax.

One forgiving reader covers JSON, Node's object printing, Python's reprs, logfmt and `key: value` in a
sentence. It never fails: what it does not recognise is passed over.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from collectors.model.patterns import lazy

Fields = dict[str, Any]
TYPE_KEY = "__type"  # the class name of `TextBlock(text='hi')`
SPOKEN_KEY = "__spoken"  # a quotation with no name of its own
_MAX_DEPTH = 40

_STRING = r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' | `[^`\n]*+` """
_KEY = r"""
    (?i:(?:finish|stop)\ reason
      | (?:max\ )?(?:input|prompt|output|completion|response|reasoning|thinking|thoughts?|cached|in|out)\ tok(?:en)?s
      | cache\ (?:read|write|creat(?:ed|ion))(?:\ tokens)?
      | tool\ calls | context\ (?:window|limit|size))
    | [A-Za-z_][\w.-]*+
"""
_TOKENS = lazy(rf"""(?x)
    (?: (?<![\w./-]) (?P<quote>["']?) (?P<key>{_KEY}) (?P=quote)
        (?: \ *=>?(?!=)(?:\ +(?=\d)|\ ?) | \ ?:(?![/:])[ \t]* ) )?
    (?: (?P<characters>\d{{1,9}})\ ?ch(?:ars?)?\b
      | (?P<number> -?~? (?> \d{{1,3}}(?:[,_'\u202f]\d{{3}})+(?![\d.]) | \d++(?:\.\d++)?[kKM]? ))
        (?: (?![\w:/-]) | (?=/\d(?:[\d,]{{3}}|\d*[kKM])) )  # or the part of a whole: 900/8192
      | (?<!\w) (?P<string> (?:{_STRING}) (?:\s*\+\s*(?:{_STRING}))*+ )
      | (?<![\w.]) (?P<type>[A-Za-z_][\w.]*+)? (?P<open>[(\[{{])
      | (?P<close>[)\]}}])
      | (?(key) (?: <(?P<enum>[\w.]++):[^>\n]{{0,60}}>
                  | (?!(?:{_KEY})(?:\ *=|:\ )) (?P<word>[^\s,;|()\[\]{{}}]++) | )
              | (?!) )
    )
    """)
_WORDS: dict[str, object] = {"true": True, "false": False} | dict.fromkeys(
    ("null", "none", "undefined", "nil", "<nil>", "n/a", "-", "?", "missing", "<none>", "")
)
# Words with no field among them show that `None`, `-` or `0` is the start of a text, and not a lack of one.
_GOES_ON = lazy(r" (?!tok|char|byte|word|call|block)\**[^\W\d]{2}(?!.{0,200}?\w(?:=|: \d))")
_PAIR = lazy(r"\w+=")
_NOT_OF_THE_NUMBER = str.maketrans("", "", "~,_'\u202f")
_SCALES = {"k": 1_000, "K": 1_000, "M": 1_000_000}


class Characters(int):
    """A length that says what it is of: `72ch`."""


def decode_json(text: str | bytes) -> Any:
    """None for anything that is not JSON."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    try:  # msgspec refuses NaN, and the half emoji that JavaScript's slice() leaves
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def unpacked(value: Any) -> Any:
    """Journals keep JSON in text columns. Any other value stays as it is."""
    if isinstance(value, str) and value[:1] in ("{", "[") and value.rstrip()[-1] in "}]":
        decoded = decode_json(value)
        return value if decoded is None else decoded
    return value


def unpacked_bytes(cell: bytes) -> Any:
    """A binary cell: text, or else MessagePack. No text in UTF-8 begins as a map, array or string does."""
    if cell[:1] >= b"\x80":
        with suppress(ValueError, RecursionError, TypeError):
            return _MESSAGE_PACK.decode(cell)
    return cell.decode(errors="replace")


def _extension(_code: int, data: memoryview) -> Any:
    """Programs wrap their own classes in these, and the inside is MessagePack again."""
    return unpacked_bytes(bytes(data))


_MESSAGE_PACK = msgspec.msgpack.Decoder(ext_hook=_extension)


def parse_number(text: str) -> int | float:
    """Reads 71,480, ~900, 1.5 and 63k."""
    if len(text) < 30 and text.isdecimal():
        return int(text)
    text = text.translate(_NOT_OF_THE_NUMBER)[:30]
    if text[-1] in _SCALES:
        return round(float(text[:-1]) * _SCALES[text[-1]])
    return float(text) if "." in text else int(text)


class _Level:
    """An open bracket."""

    __slots__ = ("fields", "items", "key", "start")

    def __init__(self, key: str | None, start: int, bracket: str, type_name: str | None) -> None:
        self.key, self.start = key, start
        self.fields: Fields = {TYPE_KEY: type_name} if type_name else {}
        self.items: list[Any] | None = [] if bracket == "[" else None

    def value(self, inside: str) -> Any:
        if self.items is None or self.fields:
            return self.fields
        # Bare words: `[search, shell]`, or the `[Object]` that Node prints for what it leaves out.
        return self.items or [word.strip() for word in inside[:500].split(",") if word.strip()]


def parse(text: str, is_quoted: Callable[[str], bool]) -> tuple[Fields, str]:
    """Return the fields, and the text without the values of the keys that hold someone else's words."""
    stack = [_Level(None, 0, "{", None)]
    cuts: list[tuple[int, int]] = []
    for token in _TOKENS.finditer(text):
        key, start, kind = token["key"], token.start(), token.lastgroup
        if kind == "open":
            if len(stack) < _MAX_DEPTH:
                stack.append(_Level(key, start, token["open"], token["type"]))
            continue
        if kind == "close":
            if len(stack) == 1:
                continue
            level = stack.pop()
            key, start = level.key, level.start
            value = level.value(text[start : token.start()].rpartition("[")[2] if not level.items else "")
        else:
            value = _scalar(token, kind)
            if not value and key is not None and kind != "string" and is_quoted(key):
                if kind == "key" and _is_label(token):
                    continue
                if _GOES_ON.match(text, token.end()):
                    value = token["word"] or token["number"]
        _store(stack[-1], key, value)
        if key is not None and kind in ("string", "close") and is_quoted(key):
            cuts.append((start, token.end()))
    while len(stack) > 1:
        level = stack.pop()
        _store(stack[-1], level.key, level.fields)
        if level.key is not None and is_quoted(level.key):
            cuts.append((level.start, len(text)))
    return stack[0].fields, _without(text, cuts)


def _is_label(token: re.Match[str]) -> bool:
    """For a name with no value: `response: tokens=9` or `reply=Note: hi`. An empty value would leave a blank more."""
    text, end = token.string, token.end()
    separator, following = text[token.end("key") : end], text[end : end + 1]
    if following == "\n" or not (following or "=" in text):  # the text may be on the next line
        return separator == ":"
    if token["key"].lower().endswith(("content", "text")) and _PAIR.match(text, end):
        return False  # nobody heads a line with these
    return (following.isalpha() or following == "_") and separator in (":", ": ", "=", " = ", " : ")


def _scalar(token: re.Match[str], kind: str | None) -> Any:
    if kind == "characters":
        return Characters(token["characters"])
    if kind == "number":
        return parse_number(token["number"])
    if kind == "string":
        return unescaped(token["string"][1:-1])
    word = (token["enum"] or token["word"] or "").rstrip(".")
    return _WORDS.get(word.lower(), word)


def unescaped(quoted: str) -> str:
    return quoted.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'")


def _store(level: _Level, key: str | None, value: Any) -> None:
    if key is not None:
        if level.fields.get(key) is None:
            level.fields[key] = value
    elif level.items is not None:
        level.items.append(value)
    elif isinstance(value, dict):  # brackets in a sentence: "done (finish=stop)", "Response {"
        level.fields = value | level.fields
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        level.fields = value[0] | level.fields


def _without(text: str, cuts: list[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in sorted(cuts):
        kept.append(text[position:start])
        position = max(position, end)
    return "".join(kept) + text[position:]
