"""The keys at the top of a config, and through them all the others."""

from turnwatch.config.agents import AGENT_KEYS, BREAKER_KEYS, read_agent
from turnwatch.config.alerts import ALERT_KINDS, read_alerts, read_heartbeat
from turnwatch.config.document import Document
from turnwatch.config.entry import Entry, LoadContext
from turnwatch.config.model import HISTORY_DAYS, AgentConfig, Config
from turnwatch.config.profile import PROFILE_KEYS
from turnwatch.config.rules import RULE_KEYS, read_rules, read_rules_off
from turnwatch.config.steps import STEP_KINDS

_DAY_S = 86400


def read_config(document: Document, *, trusted: bool) -> Config:
    reading = LoadContext(document.path, all_keys())
    fields = Entry(document.parse(), "", reading).read(_TOP_KEYS)
    agents = fields.get("agents", ())
    return Config(
        path=document.path,
        trusted=trusted,
        agents=agents,
        alerts=fields.get("alerts", ()),
        heartbeat=fields.get("heartbeat"),
        history_days=fields.get("history", {}).get("retention", HISTORY_DAYS),
        own_rules=fields.get("rules", ()),
        rules_off=fields.get("rules_off", frozenset()),
        warnings=tuple(reading.warnings),
        discover=fields.get("discover", not agents),
        digest=document.digest,
        variables=tuple(dict.fromkeys(reading.variables)),
        secret_files=tuple(dict.fromkeys(reading.secret_files)),
        unusable_alerts=reading.unusable_alerts,
    )


def all_keys() -> list[str]:
    """Every key by its dotted path, like "agents.NAME.breaker.mode"."""
    tables = {
        "": [*_TOP_KEYS],
        "rules.": [*RULE_KEYS],
        "history.": [*_HISTORY_KEYS],
        "agents.NAME.": [*AGENT_KEYS, "breaker"],
        "agents.NAME.profile.": [*PROFILE_KEYS],
        "agents.NAME.breaker.": [*BREAKER_KEYS],
        "agents.NAME.breaker.reset.": [
            key for name, kind in STEP_KINDS.items() for key in (name, *kind.options)
        ],
        "alerts.": [key for name, options in ALERT_KINDS.items() for key in (name, *options)],
    }
    return [table + key for table, keys in tables.items() for key in dict.fromkeys(keys)]


def _agents(entry: Entry) -> tuple[AgentConfig, ...]:
    if not isinstance(entry.raw, dict):
        entry.fail("give each agent a heading with its name in single brackets, like [agents.sol].")
    return tuple(read_agent(name, agent) for name, agent in entry.named().items())


def _retention(entry: Entry) -> float:
    # A bare 90 is seconds, and would wipe the history of someone who meant days.
    if entry.duration() < 3600:
        entry.fail('it must be an hour or more. Give the unit, like "90d".')
    return entry.duration() / _DAY_S


_HISTORY_KEYS = {"retention": _retention}
_TOP_KEYS = {
    "discover": Entry.flag,
    "agents": _agents,
    "alerts": read_alerts,
    "heartbeat": read_heartbeat,
    "rules": read_rules,
    "rules_off": read_rules_off,
    "history": lambda entry: entry.read(_HISTORY_KEYS),
}
