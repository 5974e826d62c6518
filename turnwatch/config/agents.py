"""An `[agents.NAME]` table and its breaker."""

from collections.abc import Callable
from typing import Any

from breaker.settings import ArchiveStep, BreakerSettings, Mode, PresetStep
from collectors.model.events import IncidentKind
from collectors.model.spec import AgentSpec
from collectors.profiles.names import MEANINGS
from turnwatch.config.entry import Entry
from turnwatch.config.model import AgentConfig
from turnwatch.config.profile import read_profile
from turnwatch.config.steps import harness_name, read_steps

# A fresh context starts at about this share, so a planned reset below it would never stop.
_LOWEST_RESET_SHARE = 0.2


def _timezone(entry: Entry) -> str:
    import zoneinfo

    name = entry.text()
    try:
        return zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        spellings = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
    return spellings.get(name.lower().replace(" ", "_")) or entry.fail(
        'unknown time zone. Use an IANA name, like "Europe/Berlin" or "UTC".'
    )


def _query(entry: Entry) -> str:
    query = entry.raw.strip().rstrip(";") if isinstance(entry.raw, str) else ""
    if not query.lower().startswith(("select", "with")):
        entry.fail(
            'give one SELECT, with a rising key as its first column, like "SELECT id, ... FROM turns".'
        )
    return query


def _columns(entry: Entry) -> tuple[tuple[str, str], ...]:
    return tuple((meaning, column.text()) for meaning, column in entry.table(MEANINGS).items())


def _trips_on(entry: Entry) -> frozenset[IncidentKind]:
    kinds = frozenset(IncidentKind(item.choice(list(IncidentKind))) for item in entry.items())
    for useless in (IncidentKind.FALSE_RESET, IncidentKind.RESET_LOOP):
        if useless in kinds:
            entry.fail(f"another reset cannot cure a {useless.words}. Remove {useless} from the list.")
    if IncidentKind.OUTAGE in kinds:
        entry.fail("a reset cannot cure an outage. Remove outage from the list.")
    return kinds


def _reset_at(entry: Entry) -> float:
    if entry.share() < _LOWEST_RESET_SHARE:
        entry.fail(f'below {_LOWEST_RESET_SHARE:.0%} the agent would be reset over and over. Try "90%".')
    return entry.share()


# Each key is a field of `AgentSpec`.
AGENT_KEYS: dict[str, Callable[[Entry], Any]] = {
    "logs": Entry.paths,
    "pm2": Entry.text,
    "pm2_home": Entry.path,
    "harness": harness_name,
    "harness_home": Entry.path,
    "project": Entry.path,
    "transcripts": Entry.paths,
    "started_by": lambda entry: entry.choice(("script", "person")),
    "journal": Entry.path,
    "journal_table": Entry.text,
    "journal_query": _query,
    "journal_columns": _columns,
    "histories": Entry.paths,
    "profile": read_profile,
    "context_window": Entry.count,
    "timezone": _timezone,
    "session": Entry.path,
    "notes": Entry.paths,
    "notes_budget": Entry.count,
    "workspace": Entry.path,
    "stall_after": Entry.duration,
    "tokens_per_hour": Entry.count,
}
# Each key is a field of `BreakerSettings`, but for its unit.
BREAKER_KEYS: dict[str, Callable[[Entry], Any]] = {
    "mode": lambda entry: Mode(entry.choice(list(Mode))),
    "threshold": Entry.count,
    "cooldown": Entry.duration,
    "max_resets_per_hour": Entry.count,
    "note": Entry.path,
    "reset": lambda entry: entry,  # read last: its defaults come from the agent
    "trips_on": _trips_on,
    "reset_at": _reset_at,
    "auto_prune": Entry.flag,
}


def read_agent(name: str, entry: Entry) -> AgentConfig:
    if not name.strip() or not name.isprintable():
        entry.fail("an agent's name must be printable text, as in [agents.sol].")
    if not isinstance(entry.raw, dict):
        entry.fail("each agent's keys go under a heading with its name, like [agents.sol].")
    fields = entry.read({**AGENT_KEYS, "breaker": lambda breaker: breaker})
    breaker = fields.pop("breaker", None)
    if not any(fields.get(source) for source in ("logs", "journal", "histories", "pm2", "harness")):
        fields["pm2"] = name
    if "project" in fields:
        fields.setdefault("workspace", fields["project"])
    spec = AgentSpec(name, **fields)
    if spec.notes_budget and not spec.notes:
        entry.child("notes_budget").warn('there are no notes to measure. Add notes = ["STATE.md"].')
    settings = _read_breaker(breaker, spec) if breaker else BreakerSettings()
    if not spec.harness and not any(isinstance(step, PresetStep) for step in settings.reset):
        for key in ("harness_home", "project", "transcripts", "started_by"):
            if key in fields:
                entry.child(key).fail('it says where to find a harness. Add harness = "pi" or the like.')
    return AgentConfig(spec, settings)


def _read_breaker(entry: Entry, spec: AgentSpec) -> BreakerSettings:
    fields = entry.read(BREAKER_KEYS)
    if "cooldown" in fields:
        fields["cooldown_s"] = fields.pop("cooldown")
    if "reset" in fields:
        fields["reset"] = read_steps(fields["reset"], spec)
    settings = BreakerSettings(**fields)
    _check(entry, settings, spec)
    return settings


def _check(entry: Entry, settings: BreakerSettings, spec: AgentSpec) -> None:
    add_steps = 'Add reset = [{ pm2 = "stop" }, { archive = "session.json" }, { pm2 = "start" }] or the like'
    if spec.harness:
        add_steps = "Add reset = [{ preset = true }]"
    if settings.mode is Mode.ARMED and not settings.reset:
        entry.child("mode").fail(f'it is armed but has no steps. {add_steps}, or use mode = "observe".')
    if settings.reset_at and not settings.reset:
        entry.child("reset_at").fail(f"a planned reset needs steps. {add_steps}.")
    if not settings.trips_on and not settings.reset_at:
        entry.child("trips_on").fail("nothing would ever trip it. List an incident, or remove the key.")
    if settings.auto_prune and not (spec.notes and spec.notes_budget):
        entry.child("auto_prune").fail(
            "it needs to know what and when. Give the agent notes and notes_budget."
        )
    archived = [step.path for step in settings.reset if isinstance(step, ArchiveStep)]
    if settings.note and any(settings.note.is_relative_to(path) for path in archived):
        entry.child("note").warn("a reset archives this file, so the agent may miss the note. Move it.")
