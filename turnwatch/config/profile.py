"""An agent's own `[[agents.NAME.profile]]` entries."""

from collections.abc import Callable
from typing import Any

from collectors.model.events import CALLS, Kind
from collectors.model.profile import Joins, ProfileEntry, Role
from collectors.profiles.entries import fault_in
from collectors.profiles.names import MEANINGS
from turnwatch.config.entry import Entry

_FINDERS = ("template", "pattern", "where")


def _where(entry: Entry) -> dict[str, str | bool]:
    return {path: one.raw if isinstance(one.raw, bool) else one.text() for path, one in entry.named().items()}


def _sets(entry: Entry) -> dict[str, str | int]:
    values = entry.table(MEANINGS)
    for value in values.values():
        if not isinstance(value.raw, str | int):
            value.fail("expected text in quotes, or a whole number.")
    return {name: value.raw for name, value in values.items()}


PROFILE_KEYS: dict[str, Callable[[Entry], Any]] = {
    "role": lambda entry: Role(entry.choice(list(Role))),
    "found": lambda entry: Role(entry.choice(list(Role))),
    "template": Entry.text,
    "pattern": Entry.text,
    "where": _where,
    "at": Entry.text,
    "slots": lambda entry: {name: one.choice([*MEANINGS, "ignore"]) for name, one in entry.named().items()},
    "sets": _sets,
    "kind": lambda entry: Kind(entry.choice([kind for kind in Kind if kind in CALLS])),
    "joins": lambda entry: Joins(entry.choice(list(Joins))),
    "totals": Entry.flag,
    "never_cut": Entry.flag,
}


def read_profile(entry: Entry) -> tuple[ProfileEntry, ...]:
    return tuple(filter(None, (_read_entry(number, item) for number, item in enumerate(entry.items(), 1))))


def _read_entry(number: int, entry: Entry) -> ProfileEntry | None:
    """None for one that is as `init` wrote it: that only shows what is inferred."""
    fields = entry.read(PROFILE_KEYS)
    if sum(bool(fields.get(key)) for key in _FINDERS) != 1:
        entry.fail(
            "give exactly one of template, pattern and where. `turnwatch doctor` prints the templates."
        )
    if "role" not in fields:
        entry.fail(f"say what such a record is, with role = one of {', '.join(Role)}.")
    if fields.pop("found", None) is fields["role"] and len(fields) == 2:
        return None
    read = ProfileEntry(id=f"own.{number}", **fields)
    if fault := fault_in(read):
        entry.child("pattern").fail(fault)
    return read
