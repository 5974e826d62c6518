"""Every template near the end of a log, including those that the reader passes over."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from collectors.model.events import Proof
from collectors.model.profile import Role
from collectors.model.text import mask_secrets, one_line
from collectors.parse.envelopes import envelope_for
from collectors.parse.prefixes import split_own_stamp, split_supervisor_prefix
from collectors.profiles.entries import Voter
from collectors.profiles.record import record_of_line, template_of
from collectors.sources.logfile import LogFile, Place

_SEARCHED_BYTES = 2 << 20
_JUDGED_OF_EACH = 40
_MAX_TEMPLATES = 2000
_FREQUENT = 3
_SHOWN = 5
_SAYS_NOTHING = ("Traceback", "During handling of", "The above exception", *"╭╰│━┃─")
_TROUBLE = re.compile(r"(?i)error|fail|exception|warn|fatal|timed? ?out|exceed|overflow|reset|stuck|refus")


@dataclass(slots=True)
class Surveyed:
    template: str
    example: str
    count: int = 0
    roles: Counter[Role] = field(default_factory=Counter)  # of its first few lines; a guess is noise
    has_entry: bool = False

    @property
    def looks_like_trouble(self) -> bool:
        return _TROUBLE.search(self.example) is not None


def survey(path: Path, voter: Voter, *, is_journal: bool) -> dict[str, Surveyed]:
    found: dict[str, Surveyed] = {}
    for line in _last_lines(path):
        body = split_supervisor_prefix(line.decode(errors="replace"))[1]
        if not body[:1].strip() or body.startswith(_SAYS_NOTHING) or not any(map(str.isalpha, body)):
            continue
        stamp, text = split_own_stamp(body)
        record = record_of_line(text, in_journal=is_journal, is_stamped=stamp is not None)
        if (template := template_of(record)) not in found:
            if len(found) >= _MAX_TEMPLATES:
                continue
            found[template] = Surveyed(template, one_line(mask_secrets(text[:600]), 160))
        one = found[template]
        one.count += 1
        if one.count <= _JUDGED_OF_EACH:
            vote = voter.vote(record)
            one.roles[Role.NOISE if vote.facts.proof is Proof.GUESSED else vote.role] += 1
            one.has_entry = one.has_entry or vote.entry is not None
    return found


def unplaced(surveyed: dict[str, Surveyed]) -> list[Surveyed]:
    """The commonest that look like trouble, and then the commonest of the rest."""
    silent = [one for one in surveyed.values() if set(one.roles) == {Role.NOISE} and not one.has_entry]
    silent.sort(key=lambda one: -one.count)
    troubled = [one for one in silent if one.looks_like_trouble]
    others = [one for one in silent if one.count >= _FREQUENT and not one.looks_like_trouble]
    return troubled[:_SHOWN] + others[:_SHOWN]


def _last_lines(path: Path) -> Iterator[bytes]:
    with suppress(OSError), closing(LogFile(path)) as file:
        file.place = Place(offset=max(file.stat().st_size - _SEARCHED_BYTES, 0) & ~1)
        envelope = None
        while data := file.read(to_end=True):
            envelope = envelope or envelope_for(data)
            for lines in envelope.open(data, 1).values():
                yield from (line[:16_000] for line in lines.data.splitlines())
