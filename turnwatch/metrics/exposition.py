"""Write a snapshot in Prometheus's text format."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prometheus_client import Metric, generate_latest

from breaker.views import AgentSnapshot, Snapshot
from collectors.model.text import printable
from turnwatch.metrics.families import FAMILIES, READING, Family, Sample

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_LABEL_CHARS = 200


class _Collected(NamedTuple):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


class Exposition:
    """It remembers the counters that it has served. For one thread at a time."""

    def __init__(self) -> None:
        self._served: dict[object, float] = {}

    def text(self, snapshot: Snapshot) -> str:
        # A count that is still climbing through the past would look like a burst of failures.
        read = [agent for agent in snapshot.agents if agent.view.reading is None]
        metrics = [
            self._metric("turnwatch_agents", "Agents that are watched.", [({}, len(snapshot.agents))]),
            self._metric(
                "turnwatch_snapshot_timestamp_seconds",
                "When these values were taken; at least once a minute.",
                [({}, snapshot.now)],
            ),
            self._family(READING, snapshot.agents),
            *(self._family(family, read) for family in FAMILIES),
        ]
        return generate_latest(_Collected([metric for metric in metrics if metric.samples])).decode()

    def _family(self, family: Family, agents: Sequence[AgentSnapshot]) -> Metric:
        samples = (
            ({"agent": agent.view.name} | labels, value)
            for agent in agents
            for labels, value in family.read(agent)
        )
        return self._metric(family.name, family.help, samples)

    def _metric(self, name: str, meaning: str, samples: Iterable[Sample]) -> Metric:
        is_counter = name.endswith("_total")
        metric = Metric(name.removesuffix("_total"), meaning, "counter" if is_counter else "gauge")
        known = {tuple(labels.items()): value for labels, value in samples if value is not None}
        for labels, value in known.items():
            if is_counter:
                # A late line can change a recent event's kind. Prometheus would take the drop for a
                # restart, and count the whole total again.
                value = self._served[name, labels] = max(value, self._served.get((name, labels), 0))
            metric.add_sample(name, {label: _plain(text) for label, text in labels}, value)
        return metric


def _plain(text: str) -> str:
    """Short and printable. Where that changes it, a digest keeps two names apart."""
    plain = printable(text.encode(errors="replace").decode())[-MAX_LABEL_CHARS:]
    if plain == text:
        return text
    return f"{plain}~{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:8]}"
