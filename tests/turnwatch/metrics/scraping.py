"""Read metrics as a scraper would."""

import re
import shutil

import httpx
import pytest

needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")),
    reason="Prometheus is not installed: apt install prometheus",
)


def samples(text):
    pairs = [line.rpartition(" ") for line in text.split("\n")[:-1] if not line.startswith("#")]
    found = {series: float(value) for series, _, value in pairs}
    assert len(found) == len(pairs), "a series is repeated"
    return found


def url_of(watching):
    return re.search(r"Metrics are at (\S+)", watching.said)[1]


def scrape(watching):
    return samples(httpx.get(url_of(watching), timeout=30).raise_for_status().text)


def events(kind, agent="sol"):
    return f'turnwatch_events_total{{agent="{agent}",kind="{kind}"}}'
