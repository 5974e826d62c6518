"""The shipped alert rules, in promtool and in a real Prometheus."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.command import watcher
from tests.support.night import Night
from tests.support.waiting import wait_for
from tests.turnwatch.metrics.scraping import needs_prometheus, url_of
from tests.turnwatch.sol import wedge
from turnwatch.metrics.families import FAMILIES

RULES = Path(__file__).parents[3] / "prometheus" / "alerts.yml"
RULE_TESTS = RULES.with_name("alerts_test.yml")


@contextmanager
def prometheus(targets):
    """Yields a function that gives a query's values by instance."""
    config = {
        "global": {"scrape_interval": "2s", "evaluation_interval": "500ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "turnwatch", "static_configs": [{"targets": targets}]}],
    }
    Path("prometheus.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def query(expression):
        assert server.poll() is None
        with suppress(httpx.HTTPError):  # it is still starting
            answer = client.get("/api/v1/query", params={"query": expression}).raise_for_status().json()
            return {one["metric"]["instance"]: float(one["value"][1]) for one in answer["data"]["result"]}
        return None

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with (
        httpx.Client(base_url=f"http://{address}") as client,
        subprocess.Popen(["prometheus", *options]) as server,
    ):
        try:
            yield query
        finally:
            server.kill()


@pytest.mark.slow
@needs_prometheus
def test_prometheus_scrapes_two_watchers_and_fires_for_the_one_in_a_death_loop(tmp_path):
    healthy, doomed = Night(["ok"] * 2).write(tmp_path / "a"), Night(["ok"] * 5).write(tmp_path / "b")
    with watcher(healthy, "--metrics", "127.0.0.1:0") as a, watcher(doomed, "--metrics", "127.0.0.1:0") as b:
        first, second = (httpx.URL(url_of(one)).netloc.decode() for one in (a, b))
        with prometheus([first, second]) as query:
            wait_for(lambda: query('turnwatch_events_total{kind="ok"}') == {first: 2, second: 5})
            firing = 'ALERTS{alertname="TurnwatchDeathLoop",alertstate="firing",agent="sol"}'
            assert not query(firing)
            wedge(doomed)
            assert wait_for(lambda: query(firing)) == {second: 1}
            a.stop()
            wait_for(lambda: first in (query('ALERTS{alertname="TurnwatchWatcherDown"}') or ()))


@needs_prometheus
def test_the_rules_pass_their_promtool_tests():
    done = subprocess.run(["promtool", "test", "rules", RULE_TESTS], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_rule_is_tested_and_asks_for_metrics_that_exist():
    rules = RULES.read_text()
    assert set(re.findall(r"alert: (\w+)", rules)) == set(
        re.findall(r"alertname: (\w+)", RULE_TESTS.read_text())
    )
    of_the_watcher = {"turnwatch_agents", "turnwatch_snapshot_timestamp_seconds"}
    assert set(re.findall(r"turnwatch_\w+", rules)) - {family.name for family in FAMILIES} == of_the_watcher
