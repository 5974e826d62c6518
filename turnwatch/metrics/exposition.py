"""Write a snapshot in Prometheus's text format."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from collectors.text import printable
from tui.backend import AgentSnapshot, Snapshot
from turnwatch.metrics.families import FAMILIES, READING, Family, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_LABEL_CHARS = 200
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})


class Exposition:
    """It remembers the counters that it has served. For one thread at a time."""

    def __init__(self) -> None:
        self._served: dict[str, float] = {}

    def text(self, snapshot: Snapshot) -> str:
        # A count that is still climbing through the past would look like a burst of failures.
        read = [agent for agent in snapshot.agents if agent.view.reading is None]
        lines = [
            *self._lines("turnwatch_agents", "Agents that are watched.", [({}, len(snapshot.agents))]),
            *self._lines(
                "turnwatch_snapshot_timestamp_seconds",
                "When these values were taken; at least once a minute.",
                [({}, snapshot.now)],
            ),
            *self._family(READING, snapshot.agents),
            *(line for family in FAMILIES for line in self._family(family, read)),
        ]
        return "".join(f"{line}\n" for line in lines)

    def _family(self, family: Family, agents: Sequence[AgentSnapshot]) -> Iterator[str]:
        samples = (
            ({"agent": agent.view.name} | labels, value)
            for agent in agents
            for labels, value in family.read(agent)
        )
        return self._lines(family.name, family.help, samples)

    def _lines(self, name: str, meaning: str, samples: Iterable[Sample]) -> Iterator[str]:
        is_counter = name.endswith("_total")
        values = {_series(name, labels): value for labels, value in samples if value is not None}
        if values:
            yield f"# HELP {name} {meaning}"
            yield f"# TYPE {name} {'counter' if is_counter else 'gauge'}"
        for series, value in values.items():
            if is_counter:
                # A late line can change a recent event's kind. Prometheus would take the drop for a
                # restart, and count the whole total again.
                value = self._served[series] = max(value, self._served.get(series, 0))
            yield f"{series} {value if isinstance(value, float) else int(value)}"


def _series(name: str, labels: dict[str, str]) -> str:
    pairs = ",".join(f'{label}="{_plain(text).translate(_ESCAPES)}"' for label, text in labels.items())
    return f"{name}{{{pairs}}}" if pairs else name


def _plain(text: str) -> str:
    """Short and printable. Where that changes it, a digest keeps two names apart."""
    plain = printable(text.encode(errors="replace").decode())[-MAX_LABEL_CHARS:]
    if plain == text:
        return text
    return f"{plain}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:8]}"
