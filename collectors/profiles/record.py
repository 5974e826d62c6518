"""One line, JSON object or row, and the template that it is an instance of."""

from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from collectors.model.patterns import lazy
from collectors.parse.fields import Fields, decode_json, parse, unpacked
from collectors.parse.prefixes import LEVELS
from collectors.profiles.names import is_envelope, is_quoted, slot_of
from collectors.profiles.slots import TIMES, Slot

_HEADER = lazy(
    rf"""(?x) [\s|:-]*+
    (?: (?: (?:[\w./-]++ | \[[^\]]{{0,40}}\]) [\s|:-]++ ){{0,3}}? [\[<(]? (?P<level>{LEVELS}) \b\ *[\]>)]?
      | (?:\[[^\]]{{0,40}}\]\ ){{0,2}} (?i: \[ (?P<bracketed>{LEVELS}) \ *\] | (?P<bare>info|debug|warn): ) )
    [\s|:-]*+
    (?: \(\d+\):?\ + | [\w.:/<>-]++\ +[-|]\ + | \w++[.:][\w.:]*:\ ? | (?<=:)\w++:
      | (?!assistant|user|reply|response|error)[a-z][a-z_-]*+:\ (?=\D) | \[[^\]]{{0,60}}\]:?\ * ){{0,3}}"""
)
_SOURCE_PLACE = lazy(r"((?:\S+\s+){0,3}?\S+\.(?:py|[cm]?[jt]s|go|rs|rb)):\d+(?:: (?=[^\s#])|\s+)")
# `INFO:root:` before a field's name, and `INFO` before a speaker's. `ERROR` may begin a sentence.
_RUNS_INTO_MESSAGE = lazy(rf"(?:{LEVELS}):[\w.]+:(?:\d+:)?(?=\S)|(?:\S+ ){{0,2}}?(?:INFO|DEBUG)\s+(?=[A-Z])")
_LOGFMT = lazy(
    r"""(?:(?:time|ts|timestamp)=(?:"[^"]*"|'[^']*'|\S+) )?(?:level|lvl)=\S+ """
    r"""(?:\w+=\S+ )*?(?:msg|event)=(?:"[^"]*|'[^']*)[=:]"""
)
_TROUBLE_LEVELS = {"WARN": 1, "WRN": 1, "ERR": 2, "FATAL": 2, "CRIT": 2}
_VARYING = lazy(
    r"https?://\S+|(?<=model )\w+-[\w./-]+"
    r"|(?<![\w./:,%+$-])[\w./:,%+$-]*\d[\w./%+-]*(?:[,:]\d[\w./%+-]*)*|(?<=[\s\[])[@#]\w\S*"
)
_END_OF_LEAD = lazy(r"""(?<=[^\s#\]]):(?:\s|$)|(?<!\w)["'“]|[({=,|\n]|(?<=\w) [-—] """)
_KEY = lazy(r"""([A-Za-z_][\w.]*)["']?(?: ?=|: )""")
_ZEROS = str.maketrans("123456789", "0" * 9)
_LEAD_WORDS = 8
_LEAD_CHARS = 200
_NAMING_KEYS = 3
_TELLING = frozenset({Slot.LABEL, Slot.SPEAKER, Slot.LOGGER})
_MESSAGE_KEYS = ("msg", "message", "event", "text", "MESSAGE")


class Setting(Struct, frozen=True):
    """What the lines above a line show about it."""

    in_quote: bool = False  # it may be more of someone else's words
    is_exception: bool = False
    of_model: bool | None = None  # whether the exception's frames pass through a provider's library


class Record(Struct, frozen=True):
    text: str = ""  # of a line, without its stamps
    fields: Fields | None = None  # of an object or a row
    table: str = ""
    in_journal: bool = False  # all its neighbours are about the model, so less proof is asked of it
    is_stamped: bool = False  # the program put a time before it
    setting: Setting = Setting()

    @property
    def message(self) -> str:
        """The text that a logger was given."""
        if self.fields is None:
            return self.text
        return next((text for key in _MESSAGE_KEYS if isinstance(text := self.fields.get(key), str)), "")


class Header(NamedTuple):
    """A logger's level and name, before the message."""

    end: int = 0
    trouble: int = 0  # 1 for a warning, 2 for an error


def record_of_line(text: str, *, in_journal: bool = False, is_stamped: bool = False) -> Record:
    fields = decode_json(text) if text[:1] == "{" else None
    return Record(text, fields if isinstance(fields, dict) else None, "", in_journal, is_stamped)


@lru_cache(maxsize=8)  # each stage of one line's reading asks
def header_of(text: str) -> Header:
    if (found := _HEADER.match(text, 0, _LEAD_CHARS)) is None:
        return Header()
    return Header(found.end(), trouble_of(found["level"] or found["bracketed"] or found["bare"]))


def with_plain_header(record: Record) -> str:
    """The line, with nothing in its logger's part that could be read as a part of the message."""
    text = record.text
    if not (record.is_stamped or header_of(text).end):
        return text
    if place := _SOURCE_PLACE.match(text):  # `llm.py:429:` is neither a status nor a line of grep's
        text = f"{place[1]} | {text[place.end() :]}"
    if bare := _RUNS_INTO_MESSAGE.match(text):
        text = f"{bare[0].rstrip(': ')} | {text[bare.end() :]}"
    return text


def logfmt_fields(text: str) -> Fields | None:
    """Of a line such as `level=INFO msg="done: in=900"`, whose message has fields or a quotation of its own."""
    return parse(text, is_quoted)[0] if _LOGFMT.match(text) else None


def trouble_of(level: str) -> int:
    return next((rank for start, rank in _TROUBLE_LEVELS.items() if level.upper().startswith(start)), 0)


def template_of(record: Record) -> str:
    """The same for all that one statement writes: `INFO app: turn # done prompt_tokens=`."""
    if record.fields is None:
        return _of_text(record.text)
    named = _of_fields(record.fields, record.message)
    return f"{record.table} {named}" if record.table else named


def _of_text(text: str) -> str:
    return _of_masked(text[: 2 * _LEAD_CHARS].translate(_ZEROS))


@lru_cache(maxsize=2048)
def _of_masked(text: str) -> str:
    end = header_of(text).end
    masked = _VARYING.sub("#", text[end : end + _LEAD_CHARS])
    stop = _END_OF_LEAD.search(masked, 1)
    words = masked[: stop.start() if stop else None].split()
    # The first name tells two statements apart. A finish reason cannot, because a cut call may lack it.
    if stop and words and (stop[0] == "=" or _is_name(words[-1], stop[0])):
        named = _KEY.finditer(masked, stop.start() - len(words.pop()))
        keys = (name[1] for name in named if not _is_finish(name[1]))
        words += [f"{key}=" for key in [next(keys, None)] if key]
    return " ".join([*_VARYING.sub("#", text[:end]).split(), *words[:_LEAD_WORDS]]).strip(" -|:") or "#"


def _is_name(word: str, mark: str) -> bool:
    return mark[0] == ":" and ("_" in word or _is_finish(word))


def _is_finish(key: str) -> bool:
    return slot_of(key) is Slot.FINISH


def _of_fields(fields: Fields, message: str) -> str:
    said = _telling_values(fields) + ([_of_text(message)] if message and "role" not in fields else [])
    for key, value in fields.items() if not said else ():
        if isinstance(inner := unpacked(value), dict) and is_envelope(str(key), inner):
            said += _telling_values(inner)
    if not said:
        said = list(_first_names(tuple(fields)))
    return f"{{{', '.join(dict.fromkeys(said[:_NAMING_KEYS]))}}}"


@lru_cache(maxsize=256)
def _first_names(keys: tuple[str, ...]) -> tuple[str, ...]:
    names = (key for key in keys if slot_of(key) not in (*TIMES, Slot.FINISH))
    return tuple(_VARYING.sub("#", key[:30]) for key in islice(names, _NAMING_KEYS))


def _telling_values(fields: Fields) -> list[str]:
    return [
        f"{key}={_VARYING.sub('#', value)}"
        for key, value in fields.items()
        if isinstance(value, str) and len(value) < 40 and " " not in value and slot_of(str(key)) in _TELLING
    ]
