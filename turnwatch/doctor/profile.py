"""A source's profile, for `doctor` to print and for `init` to write."""

from collections.abc import Iterator

from msgspec import Struct

from collectors.model.profile import Role
from collectors.model.text import one_line
from collectors.model.views import SourceState
from collectors.profiles.entries import Voter
from collectors.profiles.profile import Placed, Profile
from collectors.sources.document import DocumentSource
from collectors.sources.journal.source import JournalSource
from collectors.sources.logs.source import LogSource
from collectors.sources.source import Source
from turnwatch.doctor.survey import Surveyed, survey, unplaced

_SHOWN_TEMPLATES = 20
_EXAMPLE_CHARS = 160


class SourceProfile(Struct, frozen=True):
    placed: list[Placed]  # the commonest first
    unplaced: list[Surveyed]


def profile_of(source: Source | None, voter: Voter) -> SourceProfile:
    every = (one for profile in _profiles_in(source) for one in profile.placed())
    placed = sorted((one for one in every if _is_worth_showing(one)), key=lambda one: -one.count)
    surveyed = {}
    if isinstance(source, LogSource) and source.exits is None:
        is_whole = all(view.state is not SourceState.DAMAGED for view in source.views())
        surveyed = survey(source.path, voter, is_journal=source.role == "journal") if is_whole else {}
    known = {one.template for one in placed}
    left = unplaced({name: one for name, one in surveyed.items() if name not in known})
    return SourceProfile(placed[:_SHOWN_TEMPLATES], left)


def placed_lines(profile: SourceProfile) -> Iterator[str]:
    for one in profile.placed:
        yield f"{one.count:>6,}×  {_meaning(one)}: {one_line(one.template, 100)}"
        if one.example:
            yield f"{'':9}{one_line(one.example, _EXAMPLE_CHARS)}"


def unplaced_lines(profile: SourceProfile) -> Iterator[str]:
    for one in profile.unplaced:
        yield f"{one.count:>6,}×  {one_line(one.template, 100)}"
        if one.example != one.template:
            yield f"{'':9}{one.example}"


def is_guessed(one: Placed) -> bool:
    return one.stats.guesses >= one.count > 0 and not one.mapping.is_proven


def _profiles_in(source: Source | None) -> list[Profile]:
    if isinstance(source, LogSource):
        return [reader.stream.profile for reader in source.readers.values()]
    if isinstance(source, JournalSource):
        return [reader.profile for reader in source.readers.values()]
    return [source.stream.profile] if isinstance(source, DocumentSource) else []


def _is_worth_showing(one: Placed) -> bool:
    is_own = one.entry is not None and one.entry.id.startswith("own.")
    return one.mapping.role is not Role.NOISE or is_own or bool(one.stats.before_drop)


def _meaning(one: Placed) -> str:
    mapping = one.mapping
    if one.entry is not None:
        return f"{mapping.role} ({'your profile' if one.entry.id.startswith('own.') else 'shipped'})"
    if is_guessed(one):
        return f"{mapping.role}? (a guess, not counted)"
    if mapping.role is Role.NOISE:
        return "reset? (the prompt once shrank after it; not counted)"
    notes = [f"by {mapping.basis}"]
    notes += [f"{mapping.prompt_slot} is the prompt's size"] if mapping.prompt_slot else []
    notes += ["its tokens are running totals"] if mapping.is_running_total else []
    return f"{mapping.role} ({'; '.join(notes)})"
