"""Split a record (a line and the indented lines under it) into the separate things that it says."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from collectors.model.patterns import lazy
from collectors.parse.prefixes import is_continuation, split_supervisor_prefix

_STRINGS = lazy(r""""(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'""")
_FRAME = lazy(r"\s+(?:at |\.\.\. \d+ )")
_FIELD_LINE = lazy(r"\s+(?:[-•├└│─ ]+)?[A-Za-z_.]+(?: [a-z]+)? *[:=]")
TRACEBACK = "Traceback (most recent call last):"


class Statement(NamedTuple):
    line: int  # within the record
    supervisor_stamp: str | None
    indent: int
    text: str
    is_whole: bool = True  # False while a bracket is still open


def statements_of(record: str) -> Iterator[Statement]:
    """`record` ends with a newline."""
    if record.find("\n") == len(record) - 1 and record[-2:-1].isalnum():  # one line, and it opens nothing
        stamp, line = split_supervisor_prefix(record[:-1])
        yield Statement(0, stamp, _indent(line), line.strip())
        return
    lines = [split_supervisor_prefix(line) for line in record[:-1].split("\n")]
    at = 0
    while at < len(lines):
        stamp, first = lines[at]
        start, at = at, at + 1
        if not first.strip():
            continue
        if first.rstrip().endswith(
            TRACEBACK
        ):  # the frames quote source code; the exception is a record of its own
            if before := first.partition(TRACEBACK)[0].strip():
                yield Statement(start, stamp, _indent(first), before)
            return
        parts = [first.strip()]
        depth = _depth(first) if at < len(lines) or first.rstrip()[-1] in "{[(," else 0
        while at < len(lines):
            body = lines[at][1]
            if _FRAME.match(body):
                body = "{" if body.endswith("{") else ""
            elif depth <= 0 and body.strip() and not _is_field_of(first, body):
                break
            parts.append(body)
            depth += _depth(body)
            at += 1
        yield Statement(start, stamp, _indent(first), "\n".join(filter(str.strip, parts)), depth <= 0)


def statement_around(lines: Sequence[str], at: int) -> str:
    """The lines of the statement that this one is a part of, such as an object that is printed over several."""
    inner = {
        number
        for number, line in enumerate(lines)
        if is_continuation(f"{line}\n".encode(errors="replace"), 0)
    }
    first = next(number for number in range(at, -1, -1) if number not in inner or number == 0)
    end = next(number for number in count(at + 1) if number not in inner)
    starts = [first + one.line for one in statements_of("".join(f"{line}\n" for line in lines[first:end]))]
    start = max((one for one in starts if one <= at), default=at)
    return "\n".join(lines[start : min((one for one in starts if one > at), default=end)])


def _is_field_of(first: str, body: str) -> bool:
    return _indent(body) > _indent(first) and _FIELD_LINE.match(body) is not None


def _indent(body: str) -> int:
    return len(body) - len(body.lstrip())


def _depth(body: str) -> int:
    bare = _STRINGS.sub("", body).replace(" :(", "").replace(" :-(", "")
    return sum(map(bare.count, "{[(")) - sum(map(bare.count, "}])"))
