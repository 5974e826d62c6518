"""The search that picks out of a block the few lines that are worth parsing."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from collectors.model.patterns import lazy
from collectors.parse.prefixes import REST_OF_RECORD, is_continuation, record_start
from collectors.profiles.entries import Voter
from collectors.sources.logs.cues import searcher_for

_ANY_LINE = lazy(rb"\s*\S")
_FIELD_NAME = lazy(rb'[A-Za-z_]{6,30}"?[:=]')
_COUNT_OF_TOKENS = lazy(rb'[Tt]okens?(?:_?[Cc]ount)?"?[:=] ?[0-9]')
_LOOKED_AT_BYTES = 500  # at the start of a record
_MANY_RECORDS = 100
_SAMPLED_RECORDS = 8

_Find = Callable[[int, int], int]  # gives the place of the first hit between two offsets, or -1


class Prefilter:
    """Of one stream.

    Most of its hits name the same field. Looking for those bytes costs a fraction of a call into RE2, which is
    then left with the other records.
    """

    def __init__(self, voter: Voter, *, every_line: bool) -> None:
        self._search = _any_line if every_line else searcher_for(voter).find
        self._usual: bytes | None = None

    def records(self, data: bytes, start: int, end: int) -> list[tuple[int, int]]:
        """Where each record with a hit starts and stops."""
        usual = _records(data, partial(data.find, self._usual), start, end) if self._usual else {}
        rest = _blanked(data, usual) if usual else data
        others = _records(data, partial(self._search, rest), start, end)
        if len(others) > max(len(usual), _MANY_RECORDS):
            sampled = list(others.items())[:: len(others) // _SAMPLED_RECORDS]
            self._usual = self._commonest_hit([data[first:stop] for first, stop in sampled])
        return sorted((usual | others).items())

    def _commonest_hit(self, records: Sequence[bytes]) -> bytes | None:
        """A field's name that is a hit whatever stands around it."""
        names: Counter[bytes] = Counter(
            name
            for record in records
            for name in dict.fromkeys(_FIELD_NAME.findall(record[:_LOOKED_AT_BYTES]))
        )
        for name, _ in names.most_common(_SAMPLED_RECORDS):
            if all(self._search(text, 0, len(text)) >= 0 for text in (name, b" %s " % name, b"x%sx" % name)):
                return name
        return None


def _any_line(data: bytes | bytearray, start: int, end: int) -> int:
    return hit.end() - 1 if (hit := _ANY_LINE.match(data, start, end)) else -1


def _records(data: bytes, find: _Find, start: int, end: int) -> dict[int, int]:
    """Their stops by their starts."""
    records, done = {}, start
    while done < end and (hit := find(done, end)) >= done:
        if (line := record_start(data, hit, done)) > done or not is_continuation(data, line):
            start = line  # or else the hit belongs to the record before
        rest = REST_OF_RECORD.match(data, hit, end)
        assert rest is not None
        done = rest.end("more" if rest["more"] else "first")
        # Mere words under a count of tokens are the reply. Under an error, they may say whose error it is.
        if done < rest.end() and not _COUNT_OF_TOKENS.search(
            data, start, min(done, start + _LOOKED_AT_BYTES)
        ):
            done = rest.end()
        records[start] = done
    return records


def _blanked(data: bytes, records: dict[int, int]) -> bytearray:
    rest = bytearray(data)
    for start, stop in records.items():
        rest[start:stop] = b"\n" * (stop - start)
    return rest
