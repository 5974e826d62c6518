"""Decide what a template means, from all that its instances have shown."""

from enum import StrEnum

from msgspec import Struct

from collectors.model.patterns import lazy
from collectors.model.profile import Role
from collectors.profiles.stats import OUTPUT, PROMPT, SlotStats, SourceStats, TemplateStats
from collectors.profiles.votes import Sign

_ENOUGH = 5  # values from which to tell how a number behaves
_SMALLEST_PROMPT = 200
_NO_SIZE = lazy(
    r"(?i)(?:^|_|(?-i:(?<=[a-z])(?=[A-Z])))(?:m?s|us|sec|time|dur|lat|elapsed|id|pid|seq|bytes|mem|rss|cost|total|sum|cum|chars|len|n$)"
)


class Basis(StrEnum):
    """Why a template has its role."""

    NAMES = "its names and words"
    NEIGHBOURS = "the records around it"
    VALUES = "how the sizes behave"


class Mapping(Struct, frozen=True):
    """What is to be made of every instance of one template."""

    role: Role
    basis: Basis = Basis.NAMES
    is_proven: bool = False  # its words alone are in doubt, and what stands around it has settled that
    always_has_finish: bool = False  # so an instance without one is a cut stream
    never_cut: bool = False  # its finish reason is empty on most good calls
    is_running_total: bool = False
    cache_is_beside: bool = False
    prompt_slot: str | None = None
    output_slot: str | None = None


def infer(stats: TemplateStats, sign: Sign, source: SourceStats) -> Mapping:
    voted = {role: count for role, count in stats.votes.items() if role is not Role.NOISE}
    role = max(voted, key=voted.__getitem__, default=Role.NOISE)
    if role in (Role.NOISE, Role.SIZE, Role.RESET) and _comes_with_drops(stats):
        return Mapping(Role.RESET, Basis.VALUES, is_proven=True)
    if role is Role.RESET and stats.guesses and 2 * stats.after_failure > stats.count:
        return Mapping(role, Basis.NEIGHBOURS, is_proven=True)
    if Role.REPLY in voted and Role.CALL not in voted:
        return _of_replies(stats, sign, source)
    if Role.CALL not in voted:
        return Mapping(role)
    if _is_running_total(stats):
        has_own_calls = any(other is not stats and other.finishes for other in source.templates.values())
        return Mapping(Role.TOTAL if has_own_calls else Role.CALL, Basis.VALUES, is_running_total=True)
    prompt_slot, output_slot = _sizes_by_values(stats)
    never_cut = stats.unfinished_replies >= _ENOUGH and stats.unfinished_replies > 2 * stats.finishes
    return Mapping(
        Role.CALL,
        Basis.VALUES if prompt_slot else Basis.NAMES,
        always_has_finish=stats.has_finish and not never_cut,
        never_cut=never_cut,
        cache_is_beside=stats.cache_is_beside,
        prompt_slot=prompt_slot,
        output_slot=output_slot,
    )


def _comes_with_drops(stats: TemplateStats) -> bool:
    """Once may be chance, unless it speaks of the conversation and came straight after failures."""
    is_likely = stats.names_conversation and stats.after_failure > 0
    return stats.before_drop >= (1 if is_likely else 2) and 2 * stats.before_drop > stats.count


def _of_replies(stats: TemplateStats, sign: Sign, source: SourceStats) -> Mapping:
    """Words that say that all went well count as calls only where nothing shows the calls better."""
    if sign in (Sign.HEARTBEAT, Sign.HINT, Sign.ROUND_ENDED):
        is_shown_better = any(other > sign for other in source.sign_at)
    else:
        is_shown_better = 2 * stats.accompanied >= stats.votes[Role.REPLY]
    if not is_shown_better:
        return Mapping(Role.REPLY)
    return Mapping(Role.PART if sign in (Sign.REPLY, Sign.HINT) else Role.NOISE, Basis.NEIGHBOURS)


def _is_running_total(stats: TemplateStats) -> bool:
    """A prompt may climb for ever, but a reply's size does not. In a total both leap at every call."""
    sizes = [stats.slots.get(name) for name in (PROMPT, OUTPUT)]
    return all(one is not None and _only_leaps(one) for one in sizes)


def _only_leaps(slot: SlotStats) -> bool:
    """But for a restart now and then. While calls fail, it stands still."""
    moved = slot.rises + slot.drops + 1
    return moved >= _ENOUGH and 8 * slot.drops < moved and 2 * slot.leaps > moved


def _sizes_by_values(stats: TemplateStats) -> tuple[str | None, str | None]:
    if PROMPT in stats.slots:
        return None, None
    if stats.sum_of is not None and stats.sums > 1 and not any(map(_NO_SIZE.search, stats.sum_of)):
        return stats.sum_of
    climbing = [name for name, slot in stats.slots.items() if name != OUTPUT and _climbs(name, slot)]
    return climbing[0] if len(climbing) == 1 else None, None


def _climbs(name: str, slot: SlotStats) -> bool:
    """Like a prompt: by a little at a time, and by more than a counter does."""
    if slot.seen < _ENOUGH or slot.lowest < _SMALLEST_PROMPT or _NO_SIZE.search(name):
        return False
    return 4 * slot.rises >= 3 * (slot.seen - 1) and 2 * max(slot.steps, slot.leaps) < slot.rises
