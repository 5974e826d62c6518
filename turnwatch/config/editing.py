"""Edits to a config's text that keep its comments and layout.

New tables go at the end, since in the middle they could part a comment from the heading below it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import AoT, Array, InlineTable, Table

from turnwatch.config.entry import fold


def keep_discovering(text: str) -> str:
    if "discover" in map(fold, tomlkit.parse(text)):
        return text
    line = "discover = true  # also show the agents that turnwatch finds by itself\n"
    return f"{line}\n{text}" if text else line


def add_agent(text: str, name: str, keys: Mapping[str, Any]) -> str:
    document: Any = tomlkit.parse(text)
    agents = _spelling(document, "agents")
    if isinstance(document.get(agents), InlineTable):
        document[agents][name] = _inline(keys)
        return tomlkit.dumps(document)
    return _appended(text, [agents, name], keys)


def set_keys(text: str, heading: Sequence[str], keys: Mapping[str, Any]) -> str:
    """In a table that is there already; with no heading, at the top. None removes a key."""
    document: Any = tomlkit.parse(text)
    table = document
    for name in heading:
        table = table[name if name in table else _spelling(table, name)]
    for key, value in keys.items():
        if value is None:
            table.pop(_spelling(table, key), None)
        elif _spelling(table, key) in table:
            table[_spelling(table, key)] = value
        else:
            _set_after_last_key(table, key, value)
    return tomlkit.dumps(document)


def set_alert(text: str, kind: str, url: str, *, is_wanted: bool) -> str:
    document: Any = tomlkit.parse(text)
    alerts = document.get(key := _spelling(document, "alerts"), tomlkit.aot())
    if not isinstance(alerts, list):  # one table, which stands for a list of one
        alerts = document[key] = _array([document.pop(key).unwrap()])
    places = [at for at, alert in enumerate(alerts) if alert.get(kind) == url]
    if is_wanted and not places and isinstance(alerts, AoT):
        return f"{text.rstrip()}\n\n[[{key}]]\n{tomlkit.dumps({kind: url})}"
    if is_wanted and not places:
        alerts.append(_inline({kind: url}))
    for at in () if is_wanted else reversed(places):
        del alerts[at]
    return tomlkit.dumps(document)


def set_profile_entry(
    text: str, name: str, entry: Mapping[str, Any], replaced: Sequence[tuple[str | None, str | None]]
) -> str:
    """As the last entry. `replaced` has the template and the pattern of those that it replaces."""
    document: Any = tomlkit.parse(text)
    agents = _spelling(document, "agents")
    agent = document[agents][name]
    entries = agent.get(key := _spelling(agent, "profile"))
    for at, one in reversed(list(enumerate(entries or ()))):
        if (one.get("template"), one.get("pattern")) in replaced:
            del entries[at]
    if isinstance(entries, AoT) and not entries:  # it would be written as an empty array
        del agent[key]
    keys = {name: _inline(value) if isinstance(value, dict) else value for name, value in entry.items()}
    if isinstance(entries, Array):
        entries.append(_inline(keys))
    elif isinstance(agent, InlineTable):
        agent[key] = _array([keys])
    else:
        heading = tomlkit.key([agents, name, key]).as_string()
        return f"{tomlkit.dumps(document).rstrip()}\n\n[[{heading}]]\n{tomlkit.dumps(keys)}"
    return tomlkit.dumps(document)


def set_steps(text: str, name: str, steps: Sequence[Mapping[str, Any]]) -> str:
    document: Any = tomlkit.parse(text)
    agents = _spelling(document, "agents")
    agent = document[agents][name]
    breaker = agent.get(_spelling(agent, "breaker"))
    if breaker is None:
        if not isinstance(agent, InlineTable) and not isinstance(document[agents], InlineTable):
            return _appended(text, [agents, name, "breaker"], {"reset": _array(steps).multiline(True)})
        agent["breaker"] = _inline({"reset": _array(steps)})
    elif isinstance(old := breaker.get(_spelling(breaker, "reset")), Array | AoT):
        # In place, for the comments between the brackets.
        del old[:]
        old.extend(map(_inline, steps) if isinstance(old, Array) else steps)
    else:
        array = _array(steps).multiline(not isinstance(breaker, InlineTable))
        _set_after_last_key(breaker, _spelling(breaker, "reset"), array)
    return tomlkit.dumps(document)


def _set_after_last_key(table: Any, key: str, value: object) -> None:
    """To tomlkit, the comments above the next heading are the end of this table."""
    body = table.value.body if isinstance(table, Table) else []
    trailing = []
    while body and body[-1][0] is None:
        trailing.append(body.pop())
    table[key] = value
    body.extend(reversed(trailing))


def _spelling(table: Mapping[str, Any], key: str) -> str:
    return next((spelled for spelled in table if fold(spelled) == key), key)


def _appended(text: str, heading: Sequence[str], keys: Mapping[str, Any]) -> str:
    gap = "" if text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return f"{text}{gap}[{tomlkit.key(heading).as_string()}]\n{tomlkit.dumps(keys)}"


def _inline(keys: Mapping[str, Any]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update(keys)
    return table


def _array(steps: Sequence[Mapping[str, Any]]) -> Array:
    array = tomlkit.array()
    array.extend(map(_inline, steps))
    return array
