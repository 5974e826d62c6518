"""Decide what pruning keeps of a notes file. The lines that are kept never change."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from collectors.handover.notes import OWN_END, OWN_HEADING
from collectors.model.patterns import lazy
from collectors.model.views import BYTES_PER_TOKEN

POINTER = "<!-- turnwatch: older notes are in "

_HEADING = lazy(rb"(#{1,6})[ \t]")
_FENCE = lazy(rb" {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,5}(?:ry|ch|il|st|ber)|[ety])?\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? \d{4})?"
_DATE = lazy(
    rf"(?i)(?<![a-z0-9])(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?P<ambiguous>\d\d?[-/.]\d\d?[-/.]\d{{4}})"
    rf"|{_MONTH} (?:{_DAY}{_YEAR}|\d{{4}})|{_DAY} (?:of )?{_MONTH}{_YEAR})(?:(?:T|,? )\d\d?:\d\d(?: ?[ap]m)?)?"
)
_PIN_IN_HEADING = lazy(r"(?i)\bpinned\b|[\[(]pin[\])]|📌".encode())
_PIN_IN_TEXT = lazy(rb"(?i)<!--\s*(?:pin|pinned|keep)\s*-->")
_HEAD_LINES = 10


@dataclass(eq=False, slots=True)
class _Section:
    level: int = 0  # 0 for the head
    parent: "_Section | None" = None
    date: datetime | None = None
    pinned: bool = False
    blocks: list[int] = field(default_factory=list)  # its own, not its children's
    children: int = 0

    def is_pinned(self) -> bool:
        return self.pinned or (self.parent is not None and self.parent.is_pinned())


def tokens_in(size: int) -> int:
    return size // BYTES_PER_TOKEN


def trimmed(notes: bytes, keep_tokens: int, archive: str) -> bytes:
    """Drop the oldest parts until the rest fits, leaving a line that says where they went.

    The head, pinned sections and the newest line stay, even if they alone do not fit.
    """
    limit = keep_tokens * BYTES_PER_TOKEN
    if len(notes) <= limit:
        return notes
    blocks = _blocks(notes)
    pointer = f"{POINTER}{archive} -->\n".encode()
    dropped = {number for number, block in enumerate(blocks) if block.startswith(POINTER.encode())}
    size = len(notes) + len(pointer) - sum(len(blocks[number]) for number in dropped)
    head, sections, own_notes = _outline(blocks)
    # All but the last of our own notes go in any case: only the last one says anything current.
    stale = [number for note in own_notes[:-1] for number in note]
    for part in [stale, *_oldest_first(blocks, head, sections)]:
        size -= sum(len(blocks[number]) for number in part if number not in dropped)
        dropped.update(part)
        if size <= limit:
            break
    if size >= len(notes) or not dropped:
        return notes
    blocks[min(dropped)] = pointer
    dropped.remove(min(dropped))
    return b"".join(block for number, block in enumerate(blocks) if number not in dropped)


def headings_lost(before: bytes, after: bytes) -> list[str]:
    kept = Counter(_blocks(after))
    lost = Counter(block for block in _blocks(before) if _HEADING.match(block)) - kept
    return [block.lstrip(b"#").strip().decode(errors="replace") for block in lost.elements()]


def _blocks(notes: bytes) -> list[bytes]:
    """Lines, except that fenced code is one block: it is never cut, and its `#` lines are no headings."""
    blocks: list[bytes] = []
    code: list[bytes] = []
    fence = b""
    for line in notes.splitlines(keepends=True):
        if fence:
            code.append(line)
            if line.strip().startswith(fence) and not line.strip().strip(fence[:1]):
                blocks.append(b"".join(code))
                code, fence = [], b""
        elif opening := _FENCE.match(line):
            code, fence = [line], opening[1]
        else:
            blocks.append(line)
    return blocks + code  # A fence that is never closed is no fence.


def _outline(blocks: list[bytes]) -> tuple[_Section, list[_Section], list[list[int]]]:
    """The head, the agent's sections, and our own notes, which may sit in the middle of either."""
    head = current = _Section()
    sections: list[_Section] = []
    own_notes: list[list[int]] = []
    in_own_note, blank_so_far, dates = False, True, _dates_in(blocks)
    for number, block in enumerate(blocks):
        heading = _HEADING.match(block)
        if block.startswith(OWN_HEADING.encode()):
            own_notes.append([])
            in_own_note = True
        elif heading:
            in_own_note = False
            is_title = blank_so_far and len(heading[1]) == 1 and number not in dates
            if not is_title:
                current = _section_after(current, len(heading[1]), block, dates.get(number))
                sections.append(current)
        if in_own_note:
            own_notes[-1].append(number)
            in_own_note = not block.startswith(OWN_END.encode())
        else:
            current.blocks.append(number)
            current.pinned |= bool(_PIN_IN_TEXT.search(block))
            blank_so_far &= not block.strip()
    return head, sections, own_notes


def _dates_in(blocks: list[bytes]) -> dict[int, datetime]:
    """Of the headings that have one. A date with no year is its last occurrence."""
    from dateutil import parser

    headings = {
        at: block.decode(errors="replace") for at, block in enumerate(blocks) if _HEADING.match(block)
    }
    found = {at: date for at, heading in headings.items() if (date := _DATE.search(heading))}
    ambiguous = [date["ambiguous"] for date in found.values() if date["ambiguous"]]
    is_day_first = any("." in text or int(re.split(r"\D", text)[0]) > 12 for text in ambiguous)
    dates: dict[int, datetime] = {}
    tomorrow = datetime.now() + timedelta(days=1)
    for at, date in found.items():
        for year in (tomorrow.year - 1, tomorrow.year):
            with suppress(ValueError, OverflowError):
                day_first = is_day_first and bool(date["ambiguous"])
                read = parser.parse(date[0], default=datetime(year, 1, 1), dayfirst=day_first)
                dates[at] = read if at not in dates or read <= tomorrow else dates[at]
    return dates


def _section_after(previous: _Section, level: int, heading: bytes, date: datetime | None) -> _Section:
    parent: _Section | None = previous
    while parent is not None and not 0 < parent.level < level:
        parent = parent.parent
    if parent is not None:
        parent.children += 1
    date = date or (parent.date if parent else None)
    return _Section(level, parent, date, pinned=bool(_PIN_IN_HEADING.search(heading)))


def _oldest_first(blocks: list[bytes], head: _Section, sections: list[_Section]) -> list[list[int]]:
    """What may go, in the order in which it goes: whole sections, then the newest one line by line."""
    if not sections:
        lines = head.blocks[_head_length(blocks, head) : -1]
        return [] if head.pinned else [[number] for number in lines]
    leaves = [section for section in sections if not section.children and not section.is_pinned()]
    if not leaves:
        return []
    dated = [section for section in leaves if section.date]
    if dated and _date_of(dated[0]) > _date_of(dated[-1]):
        dated.reverse()  # The newest is on top, so it is within one day too.
    dated.sort(key=_date_of)
    # Beside a dated log, a section without a date is a standing one, such as the goals.
    order = dated + [section for section in leaves if not section.date]
    newest = dated[-1] if dated else order[-1]
    old = [_with_emptied_parents(section) for section in order if section is not newest]
    return old + [[number] for number in newest.blocks[1:-1]]


def _date_of(section: _Section) -> datetime:
    return section.date or datetime.min


def _with_emptied_parents(section: _Section) -> list[int]:
    parent = section.parent
    if parent is None:
        return section.blocks
    parent.children -= 1
    return section.blocks if parent.children else section.blocks + _with_emptied_parents(parent)


def _head_length(blocks: list[bytes], head: _Section) -> int:
    """Without sections, the head is the title and the first paragraph."""
    first = [blocks[number] for number in head.blocks[:_HEAD_LINES]]
    ends = (count for count in range(1, len(first)) if not first[count].strip())
    return next((end for end in ends if first[end - 1].strip() and first[end - 1][:1] != b"#"), _HEAD_LINES)
